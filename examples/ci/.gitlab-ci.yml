# Checks with the shared cache, and `wade verify`, on every merge request.
# wade has no public repository yet: replace OWNER/wade with your copy.
# Neither job needs the signing key. The job token can fetch receipts and, by default, cannot push them.
default:
  image: rust:1
  before_script:
    # Outside the checkout, so that its cargo and toolchain files do not apply.
    - (cd / && cargo install --locked --git https://github.com/OWNER/wade wade)

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

check:
  script:
    - wade run check --clean

verify:
  script:
    # A merged results pipeline checks out a test merge, and names the branch's own commit here.
    - wade verify "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
