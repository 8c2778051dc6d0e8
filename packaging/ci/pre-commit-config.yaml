# Add to .pre-commit-config.yaml. It needs fabric-designer on the path.
repos:
  - repo: local
    hooks:
      - id: fabric-designer-check
        name: Check fabric designs
        entry: fabric-designer check
        language: system
        files: ^designs/.*\.json$
