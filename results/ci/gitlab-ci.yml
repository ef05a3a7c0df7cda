# An example for GitLab. Set LOOPCHECK_URL to the git address of loopcheck, and LOOPCHECK_REF to a
# tag or a branch of it, in the project's variables. Then put your own build and loop in below.
stages: [test, report]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  image: debian:12
  before_script:
    - apt-get update -qq && apt-get install -y -qq ca-certificates git make
    - git clone -q --depth 1 --branch "$LOOPCHECK_REF" "$LOOPCHECK_URL" /tmp/loopcheck
    - make -s -C /tmp/loopcheck -j"$(nproc)" deps install

loopcheck:
  stage: test
  parallel: 2
  script:
    # A merged results pipeline sets the first variable, and its checkout contains that commit.
    - >-
      loopcheck-ci check --build 'make -C myloop' --loop myloop/myloop.so
      --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
  artifacts:
    when: always
    paths: [loopcheck-results/]
    reports:
      junit: loopcheck-results/test-*.xml

loopcheck-summary:
  stage: report
  when: always
  script:
    - loopcheck-ci merge
  artifacts:
    when: always
    expose_as: loopcheck report
    paths: [loopcheck-results/]
