name: release-ledger
description: Runs one ledger command, with the version of the tool that this action is pinned to.
inputs:
  command:
    description: The command, such as collect, merge, checklist, export or check.
    required: true
  arguments:
    description: Its arguments, one on each line. No shell reads them, so nothing is quoted.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install release-ledger
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$RUNNER_TEMP/release-ledger
        scripts=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        if [ ! -e "$home/installed" ]; then
          "$PYTHON" -m venv "$home"
          "$home/$scripts/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
          touch "$home/installed"
        fi
    - name: Run ledger
      shell: bash
      # Inputs may hold a branch's or a file's name, so they never become part of a script.
      env:
        LEDGER_COMMAND: ${{ inputs.command }}
        LEDGER_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        scripts=$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)
        words=("$LEDGER_COMMAND")
        while IFS= read -r line; do
          line=${line%$'\r'}
          if [ -n "$line" ]; then words+=("$line"); fi
        done <<< "$LEDGER_ARGUMENTS"
        "$RUNNER_TEMP/release-ledger/$scripts/ledger" "${words[@]}"
