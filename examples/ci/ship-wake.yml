# Wakes ship.yml after a review. These events run the pull request's own copy of a workflow, so this
# one holds no secret and does nothing but end.
name: Ship wake

on:
  pull_request_review:
  pull_request_review_comment:
    types: [created, edited]

permissions: {}

jobs:
  wake:
    runs-on: ubuntu-latest
    steps:
      - run: "true"
