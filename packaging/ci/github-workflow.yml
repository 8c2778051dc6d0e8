# Copy to .github/workflows/, and set the repository variable FABRIC_DESIGNER to what pip installs.
name: Fabric designs
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        env:
          FABRIC_DESIGNER: ${{ vars.FABRIC_DESIGNER }}
        run: pip install "$FABRIC_DESIGNER"
      - name: Check each design, against the base branch's where it has one
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          for design in designs/*.json; do
            options=(--github --summary "$RUNNER_TEMP/summary.md")
            if git show "$BASE:$design" > "$RUNNER_TEMP/old.json" 2> /dev/null; then
              options+=(--baseline "$RUNNER_TEMP/old.json")
            fi
            : > "$RUNNER_TEMP/summary.md"
            fabric-designer check "$design" "${options[@]}" || status=1
            cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"
          done
          exit $status
