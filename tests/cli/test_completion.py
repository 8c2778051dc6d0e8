from designer.cli.console import complete_templates


def test_a_shell_completes_templates_unless_a_file_matches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert complete_templates("dgx-h") == ["dgx-h100", "dgx-h200"]
    (tmp_path / "dgx-hall.json").touch()
    assert complete_templates("dgx-h") == []
