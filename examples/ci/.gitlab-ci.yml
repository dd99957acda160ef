# Checks and `wade verify` on every merge request, signed checks on the main branch, and agents on demand.
# wade has no public repository yet: replace OWNER/wade with your copy.
#
# Make these variables protected and masked, with the environment scope `wade`, so that no merge request
# can ask for them: WADE_SIGNING_KEY, ANTHROPIC_API_KEY, and GITLAB_TOKEN, which needs the scopes `api`
# and `write_repository`. The job token cannot open merge requests.
default:
  image: rust:1
  before_script:
    # Outside the checkout, so that its cargo and toolchain files do not apply.
    - (cd / && cargo install --locked --git https://github.com/OWNER/wade wade)

# This runs the merge request's code, so it gets no key. It uses the shared receipts, and cannot add any.
check:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - wade run check --clean

verify:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # A merged results pipeline checks out a test merge, and names the branch's own commit here.
    - wade verify "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"

.trusted:
  environment:
    name: wade
    action: prepare
  variables:
    GIT_DEPTH: 0
  # Exit 75 is a pause: the next run goes on from there.
  allow_failure:
    exit_codes: 75
  before_script:
    - !reference [default, before_script]
    # git reads the token from the environment, where agents and checks do not get it.
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - git config credential.helper '!echo username=oauth2; echo "password=$GITLAB_TOKEN"; :'
    - git config user.name wade && git config user.email "wade@$CI_SERVER_HOST"

# Merged code is trusted, so its passes are signed and shared.
share:
  extends: .trusted
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - wade run check --clean

.agent:
  extends: .trusted
  resource_group: wade
  before_script:
    - !reference [.trusted, before_script]
    - apt-get update -qq && apt-get install -y -qq npm && npm install --global @anthropic-ai/claude-code
  # Shares what a stopped run had finished.
  after_script:
    - wade cache push

# Run a pipeline on the main branch with TASKS set to "42 43", or to a tracking issue.
batch:
  extends: .agent
  rules:
    - if: $CI_PIPELINE_SOURCE == "web" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $TASKS
  script:
    - wade run implement -- $TASKS

# On a schedule, takes each issue with the label `wade` as far as it can go. It needs `cache.remote`.
ship:
  extends: .agent
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - wade run ship --label wade
