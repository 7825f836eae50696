name: release-ledger
description: Puts `ledger` on the path, at the version that this action is pinned to.
inputs:
  command:
    description: A command to run, such as collect or check. With one, the path is left as it is.
    default: ""
  arguments:
    description: Its arguments, one on each line. No shell reads them, so nothing is quoted.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.15"
        update-environment: false # The job keeps the Python that it builds with.
    - name: Install release-ledger
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ "$RUNNER_OS" = Linux ]; then
          # In a container this Python lies elsewhere than where it seeks its shared library.
          export LD_LIBRARY_PATH=${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        fi
        "$PYTHON" -I "$GITHUB_ACTION_PATH/action/install.py" "$RUNNER_TEMP/release-ledger"
    - name: Run ledger, or put it on the path
      shell: bash
      # Inputs may hold a branch's or a file's name, so they never become part of a script.
      env:
        LEDGER_COMMAND: ${{ inputs.command }}
        LEDGER_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        commands=$RUNNER_TEMP/release-ledger/bin
        if [ -z "$LEDGER_COMMAND$LEDGER_ARGUMENTS" ]; then
          if [ "$RUNNER_OS" = Windows ]; then commands=${commands//\//\\}; fi
          printf '%s\n' "$commands" >> "$GITHUB_PATH"
          exit
        fi
        if [ -z "$LEDGER_COMMAND" ]; then
          echo "::error title=ledger error::the action has arguments, but no command"
          exit 2
        fi
        words=("$LEDGER_COMMAND")
        while IFS= read -r line; do
          line=${line%$'\r'}
          if [ -n "$line" ]; then words+=("$line"); fi
        done <<< "$LEDGER_ARGUMENTS"
        "$commands/ledger" "${words[@]}"
