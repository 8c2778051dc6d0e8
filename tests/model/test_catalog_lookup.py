import json

import pytest

from designer.model.cache import caching
from designer.model.catalog import Catalog, catalog_of, user_catalog_folder
from designer.model.edits import Edit, Put, apply_edit
from designer.model.errors import InputError
from designer.model.snapshot import outdated_entries, with_updated_catalog
from designer.model.storage import design_from_data, design_from_text, design_to_text

ONE_GPU = {"components": [{"id": "gpu", "part": "h100-sxm"}]}


def put_in_user_folder(parts, name="mine.json"):
    user_catalog_folder().mkdir(exist_ok=True)
    (user_catalog_folder() / name).write_text(json.dumps({"parts": parts}))


def power_w(data):
    return Catalog(design_from_data(ONE_GPU | data)).part("h100-sxm").power_w


def test_lookup_goes_own_then_saved_then_user_then_built_in():
    saved = {"catalog": {"parts": {"h100-sxm": {"power_w": 2}}}}
    assert power_w({}) == 700
    put_in_user_folder({"h100-sxm": {"like": "h100-sxm", "power_w": 3}})
    assert power_w({}) == 3
    assert power_w(saved) == 2
    assert power_w(saved | {"parts": {"h100-sxm": {"like": "h100-sxm", "power_w": 1}}}) == 1


def test_entries_are_resolved_again_only_if_the_design_or_the_folder_changes_them():
    design = design_from_data(ONE_GPU | {"parts": {"mine": {"like": "h100-sxm"}}})
    renamed = apply_edit(design, Edit("Rename", (Put(("name",), "Other"),)))
    cooler = apply_edit(design, Edit("Cool", (Put(("parts", "mine", "power_w"), 5),)))
    with caching():
        assert catalog_of(design).part("mine") is catalog_of(renamed).part("mine")
        assert catalog_of(renamed).design is renamed
        put_in_user_folder({"h100-sxm": {"like": "h100-sxm", "power_w": 3}})
        assert catalog_of(design).part("mine").power_w == 3
        assert catalog_of(cooler).part("mine").power_w == 5


def test_like_keeps_the_rest_and_a_stated_figure_is_no_estimate():
    catalog = Catalog(design_from_data({"parts": {"mine": {"like": "h100-sxm", "price_usd": 1}}}))
    assert catalog.part("h100-sxm").is_estimate("price_usd")
    assert not catalog.part("mine").is_estimate("price_usd")
    assert catalog.part("mine").ports == catalog.part("h100-sxm").ports


def test_core_power_replaces_an_inherited_total():
    design = design_from_data({"parts": {"mine": {"like": "h100-sxm", "core_power_w": 600}}})
    assert Catalog(design).part("mine").power_w is None


def test_a_saved_design_opens_without_the_folder_that_its_part_came_from():
    put_in_user_folder({"secret": {"like": "h100-sxm", "power_w": 123}})
    text = design_to_text(design_from_data({"components": [{"id": "gpu", "part": "secret"}]}))
    (user_catalog_folder() / "mine.json").unlink()
    assert Catalog(design_from_text(text)).part("secret").power_w == 123
    assert "nvlink4" in json.loads(text)["catalog"]["link_types"]


def test_saved_figures_stay_until_updated_and_a_missing_key_is_filled():
    data = json.loads(design_to_text(design_from_data(ONE_GPU)))
    assert not outdated_entries(design_from_data(data))
    data["catalog"]["parts"]["h100-sxm"]["power_w"] = 650
    del data["catalog"]["parts"]["h100-sxm"]["memory_GB"]
    design = design_from_text(design_to_text(design_from_data(data)))
    part = Catalog(design).part("h100-sxm")
    assert (part.power_w, part.memory_GB) == (650, 80)
    assert list(outdated_entries(design)) == [("parts", "h100-sxm")]
    assert Catalog(with_updated_catalog(design)).part("h100-sxm").power_w == 700


def test_a_fault_in_the_user_folder_names_its_file():
    put_in_user_folder({"mine": {"like": "h100-sxm", "powr_w": 1}})
    with pytest.raises(InputError, match=r'mine\.json: parts\.mine\.powr_w.*\nUse "power_w"'):
        design_from_data(ONE_GPU)
