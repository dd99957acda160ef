name: wade
description: Runs wade, with git authenticated for wade and not for its agents

inputs:
  args:
    description: The arguments, such as `run check`. They are split at white space, and no shell reads them
    required: true
  token:
    description: The GitHub token for wade's own requests, fetches and pushes
    default: ${{ github.token }}
  signing-key:
    description: The secret key that signs receipts. Without it, nobody trusts the receipts of this job
    default: ""
  working-directory:
    description: The checkout
    default: .

outputs:
  status:
    description: "`done`, `failed`, or `paused` for a budget, a quota, a rate limit or a task that waits, which does not fail the step"
    value: ${{ steps.wade.outputs.status }}
  exit-code:
    description: wade's exit status
    value: ${{ steps.wade.outputs.exit-code }}
  matrix:
    description: With `--matrix`, the matrix as JSON
    value: ${{ steps.wade.outputs.matrix }}
  tasks:
    description: With `--matrix`, the ids of all its tasks
    value: ${{ steps.wade.outputs.tasks }}
  done:
    description: The ids of the tasks that are done
    value: ${{ steps.wade.outputs.done }}
  unfinished:
    description: The ids of the other tasks
    value: ${{ steps.wade.outputs.unfinished }}
  pull-requests:
    description: The numbers of the tasks' pull requests
    value: ${{ steps.wade.outputs.pull-requests }}
  cost-usd:
    description: What the run spent
    value: ${{ steps.wade.outputs.cost-usd }}

runs:
  using: composite
  steps:
    # A step of its own, so that build scripts see neither the token nor the signing key.
    - name: Build wade
      shell: bash
      run: |
        if command -v wade > /dev/null; then exit 0; fi
        # From the action's directory, so that the checkout's cargo and toolchain files do not apply.
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --root "$RUNNER_TEMP/wade" --target-dir "$RUNNER_TEMP/wade-build"
        echo "$RUNNER_TEMP/wade/bin" >> "$GITHUB_PATH"

    - name: Run wade
      id: wade
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        GH_TOKEN: ${{ inputs.token }}
        WADE_SIGNING_KEY: ${{ inputs.signing-key }}
      run: |
        configure() {
          local at=${GIT_CONFIG_COUNT:-0}
          export "GIT_CONFIG_KEY_$at=$1" "GIT_CONFIG_VALUE_$at=$2" "GIT_CONFIG_COUNT=$((at + 1))"
        }
        # The empty value drops the helpers that would store the token. This one reads GH_TOKEN,
        # which wade keeps from agents and checks, so it gives them nothing.
        configure "credential.$GITHUB_SERVER_URL.helper" ""
        # shellcheck disable=SC2016 # git's shell expands it.
        configure "credential.$GITHUB_SERVER_URL.helper" \
          '!f() { if [ "$1" = get ] && [ -n "$GH_TOKEN" ]; then printf "username=x-access-token\npassword=%s\n" "$GH_TOKEN"; fi; }; f'
        if ! git config user.email > /dev/null; then
          configure user.name "github-actions[bot]"
          configure user.email "41898282+github-actions[bot]@users.noreply.github.com"
        fi

        read -rd '' -a words <<< "$ARGS" || true
        unset ARGS
        # In the background, so that a cancelled job reaches wade, which then shares its journals.
        wade "${words[@]}" &
        pid=$!
        trap 'kill -TERM "$pid"; wait "$pid"; exit 130' INT TERM
        code=0
        wait "$pid" || code=$?

        case $code in
          0) status="done" ;;
          75) status=paused ;;
          *) status=failed ;;
        esac
        printf 'status=%s\nexit-code=%s\n' "$status" "$code" >> "$GITHUB_OUTPUT"
        if [ "$status" != paused ]; then exit "$code"; fi
        echo "::notice title=wade is paused::A task waits, or a budget, quota or rate limit stopped it. Run the job again to continue."
