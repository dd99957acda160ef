//! What `init` makes of a project, the help, and the names and advice that a newcomer meets.

use serde_json::{Value, json};

use crate::github::fake::Github;
use crate::support::World;

/// A project of these files, and the config that `init` writes for it.
fn init(files: &[(&str, &str)]) -> (World, Value) {
    let world = World::new();
    world.sh("git rm -q wade.toml");
    files.iter().for_each(|(path, text)| world.write(path, text));
    world.publish();
    world.wade("init --yes").exits(0);
    world.wade("check-config").exits(0);
    let config = toml::from_str(&world.read("wade.toml")).unwrap();
    (world, config)
}

fn commands(config: &Value) -> Vec<String> {
    let checks = config["checks"].as_object().into_iter().flatten();
    checks.map(|(name, check)| format!("{name}: {}", check["run"].as_str().unwrap())).collect()
}

fn setup(world: &World) -> Vec<String> {
    world.read("wade-setup.sh").lines().skip(2).map(str::to_owned).collect()
}

#[test]
fn init_takes_what_a_pull_request_runs_on_linux() {
    let workflow = "
on: {pull_request: {}}
env: {ARGS: --silent, CARGO_TERM_COLOR: always}
jobs:
  test:
    strategy: {matrix: {os: [windows-latest, ubuntu-latest], node: [20, 22]}}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: ./.github/actions/install
      - run: |
          echo testing
          npm run build && npm test $ARGS
        env: {TZ: UTC, TOKEN: '${{ secrets.TOKEN }}'}
      - {run: npm run test:windows, if: runner.os == 'Windows'}
      - {run: npm run test:flaky, continue-on-error: true}
      - run: npm run lint -- --since ${{ github.base_ref }}
  called: {uses: ./.github/workflows/types.yml, with: {folder: web}}
  next:
    steps: [{run: npm install react@next}, {run: npm run test:next}]";
    let called = "
on: {workflow_call: {inputs: {folder: {type: string}}}}
jobs: {a: {steps: [{run: npx tsc, working-directory: '${{ inputs.folder }}'}]}}";
    let (world, config) = init(&[
        (".github/workflows/ci.yml", workflow),
        (".github/workflows/types.yml", called),
        (".github/workflows/broken.yml", "on: [push\njobs: 3"),
        (".github/actions/install/action.yml", "runs: {steps: [{run: npm ci, shell: bash}]}"),
        ("package.json", r#"{"main": "./dist/index.js"}"#),
        ("package-lock.json", "{}"),
        ("src/app.test.js", ""),
        (".gitignore", ".env*"),
        (".env", "A=1"),
        (".env.production", "A=2"),
    ]);
    let expected = [
        "build: TZ=UTC npm run build",
        "test: TZ=UTC npm test --silent",
        "web-types: cd web && npx tsc",
    ];
    assert_eq!(commands(&config), expected);
    let (build, test) = (&config["checks"]["build"], &config["checks"]["test"]);
    assert_eq!(
        json!([build["outputs"], test["needs"], test["tests"]]),
        json!([["dist"], ["build"], ["*.test.*"]])
    );
    assert_eq!(setup(&world), ["npm ci"]);
    assert_eq!(config["hooks"]["setup_inputs"], json!(["package-lock.json", "package.json"]));
    assert_eq!(config["hooks"]["copy_to_worktree"], json!([".env"]));
}

#[test]
fn init_never_takes_what_deploys_however_it_is_named() {
    let workflow = "
on: pull_request
jobs:
  a:
    steps:
      - run: npm test
      - run: npm run check
      - run: make verify
      - run: ./ci/test.sh
      - run: npm run lint
      - run: cargo test --release
  b: {environment: production, steps: [{run: npm run test:live}]}";
    let scripts = json!({
        "test": "jest", "posttest": "npm run up", "up": "vercel --prod",
        "check": "tsc && npm publish", "lint": "eslint .",
    });
    let (_, config) = init(&[
        (".github/workflows/ci.yml", workflow),
        (
            ".github/workflows/tags.yml",
            "on: {push: {tags: [v*]}}\njobs: {a: {steps: [{run: make test}]}}",
        ),
        ("package.json", &json!({"scripts": scripts}).to_string()),
        ("Makefile", "verify: image\n\tgo vet\nimage:\n\t@docker push app\n"),
        ("ci/test.sh", "pytest\nif true; then\n  kubectl rollout restart app\nfi\n"),
    ]);
    assert_eq!(commands(&config), ["lint: npm run lint", "test: cargo test --release"]);
}

#[test]
fn init_reads_gitlab_s_templates_and_gives_pip_an_environment() {
    let pipeline = "
include: [{local: /ci/*.yml}]
default: {before_script: ['pip install -e .[test]']}
.base: {rules: [{if: $CI_PIPELINE_SOURCE == 'merge_request_event'}]}
unit: {extends: .base, script: [!reference [.style, script], pytest -q]}
database: {services: [postgres], script: pytest tests/db}
tagged: {rules: [{if: $CI_COMMIT_TAG}], script: pytest --slow}
optional: {allow_failure: true, script: pylint src}
ship: {stage: deploy, script: make test}";
    let (world, config) = init(&[
        (".gitlab-ci.yml", pipeline),
        ("ci/style.yml", ".style: {script: [ruff check]}"),
        ("pyproject.toml", "[project]"),
    ]);
    let enter = ". .venv/bin/activate &&";
    assert_eq!(
        commands(&config),
        [format!("lint: {enter} ruff check"), format!("test: {enter} pytest -q")]
    );
    assert_eq!(setup(&world)[2..], [". .venv/bin/activate", "pip install -e .[test]"]);
}

#[test]
fn init_tells_an_install_and_a_variation_from_a_check() {
    let workflow = "
on: push
jobs:
  a:
    strategy: {matrix: {more: ['', --fast]}}
    steps: [{run: make}, {run: 'make test ${{ matrix.more }}'}, {run: shellcheck install.sh}]
  b: {steps: [{run: rustup default nightly}, {run: cargo test}]}";
    let (world, config) = init(&[
        (".github/workflows/ci.yml", workflow),
        ("Makefile", ".PHONY: init\ninit:\n\tpip install pytest\ntest:\n\tpytest\n"),
        ("install.sh", ""),
    ]);
    let enter = ". .venv/bin/activate &&";
    let expected =
        [format!("test: {enter} make test"), format!("lint: {enter} shellcheck install.sh")];
    assert_eq!(commands(&config), expected);
    assert_eq!(setup(&world)[3..], ["make"]);
}

#[test]
fn init_goes_by_a_step_s_name_and_fills_gaps_from_a_job_that_adds_a_dependency() {
    let workflow = "
on: push
jobs:
  a:
    steps:
      - {name: Check for banned words, run: ./bin/banned}
      - {name: Start the test server, run: ./bin/serve}
      - {name: Check the installer, run: shellcheck get.sh}
      - run: composer ci
  b: {steps: [{run: composer require extra}, {run: phpunit}, {run: phpstan}]}
  c: {steps: [{run: mvn clean verify}]}
  d: {steps: [{uses: actions/setup-java@v5, with: {distribution: graalvm}}, {run: mvn test}]}";
    let scripts = json!({"ci": ["phpunit", "@up"], "up": "rsync . host:"});
    let (_, config) = init(&[
        (".github/workflows/ci.yml", workflow),
        ("composer.json", &json!({"scripts": scripts}).to_string()),
        ("get.sh", "gh release download"),
    ]);
    let expected =
        ["check: ./bin/banned", "lint: shellcheck get.sh", "test: mvn verify", "types: phpstan"];
    assert_eq!(commands(&config), expected);
}

#[test]
fn init_is_not_misled_by_a_path_or_a_flag() {
    let workflow = "
on: push
jobs:
  a:
    steps:
      - run: ci/install-packages
      - run: scripts/test
      - run: tox run -f lint
      - run: go test -fuzz=Parse";
    let (_, config) = init(&[
        (".github/workflows/ci.yml", workflow),
        ("ci/install-packages", "sudo apt-get install zsh"),
        ("scripts/test", "head docs/release-notes.md\npytest"),
    ]);
    assert_eq!(commands(&config), ["test: scripts/test", "lint: tox run -f lint"]);
    assert_eq!(config.get("hooks"), None);
}

#[test]
fn init_does_not_take_a_session_of_docs_for_the_tests() {
    let workflow = r#"
on: pull_request
jobs:
  tests:
    steps:
      - run: uvx --with "tomli; python_version<'3.11'" nox --python ${{ needs.a.b }} -s tests
  docs: {steps: [{run: uvx nox --session docs}]}"#;
    let (_, config) = init(&[
        (".github/workflows/ci.yml", workflow),
        ("pyproject.toml", "[dependency-groups]\ndev = ['pytest']"),
        ("uv.lock", ""),
        ("tests/test_app.py", ""),
    ]);
    assert_eq!(commands(&config), ["docs: uvx nox --session docs", "test: uv run pytest"]);
}

#[test]
fn init_takes_one_job_for_all_versions_of_java() {
    let workflow = "
on: pull_request
jobs:
  old:
    steps:
      - {name: Check the JDK, run: java -version}
      - run: mvn test -D maven.compiler.source=1.8 -D maven.compiler.target=1.8 -Dwide=2
  new: {steps: [{run: mvn test -Dmaven.compiler.release=21 -Dwide=2}]}";
    let (_, config) = init(&[(".github/workflows/ci.yml", workflow), ("pom.xml", "")]);
    assert_eq!(commands(&config), ["test: mvn test -Dwide=2"]);
}

#[test]
fn init_tells_the_install_of_tox_from_its_runs() {
    let workflow = "
on: pull_request
jobs:
  a:
    steps:
      - run: python -m pip install tox
      - run: tox -e build
      - run: tox
      - run: npm run test:browser";
    let (world, config) = init(&[(".github/workflows/ci.yml", workflow)]);
    let expected =
        ["build: . .venv/bin/activate && tox -e build", "test: . .venv/bin/activate && tox -e py"];
    assert_eq!(commands(&config), expected);
    assert_eq!(setup(&world)[3..], ["python -m pip install tox"]);
}

#[test]
fn without_ci_pip_installs_what_the_tests_need() {
    let project = "
[project]
optional-dependencies = {doc = ['sphinx'], test = ['pytest', 'tornado']}
[dependency-groups]
dev = ['trio']";
    let (world, _) = init(&[("pyproject.toml", project)]);
    let expected = ["pip install 'pip>=25.1'", "pip install -e '.[test]' --group dev pytest"];
    assert_eq!(setup(&world)[3..], expected);
}

#[test]
fn without_ci_each_part_gets_its_language_s_checks() {
    let (world, config) = init(&[
        ("Makefile", "test:\n\t-cargo test\n"),
        ("Cargo.toml", "[workspace]"),
        ("crates/a/Cargo.toml", ""),
        ("examples/go.mod", ""),
        ("web/package.json", "{}"),
        ("web/pnpm-lock.yaml", ""),
        ("web/pnpm-workspace.yaml", ""),
        ("web/packages/a/package.json", r#"{"scripts": {"test": "vitest"}}"#),
    ]);
    let expected = [
        "lint: cargo clippy --workspace --all-targets",
        "test: cargo test --workspace",
        "web-test: cd web && pnpm -r run test",
    ];
    assert_eq!(commands(&config), expected);
    assert_eq!(setup(&world), ["(cd web && pnpm install --frozen-lockfile)"]);
}

#[test]
fn a_red_base_is_told_and_is_no_failure_of_init() {
    let (world, _) = init(&[
        (".github/workflows/ci.yml", "on: push\njobs: {a: {steps: [{run: sh test.sh}]}}"),
        ("test.sh", "test -e ignored"),
        (".gitignore", "ignored"),
        ("ignored", ""),
    ]);
    world.wade("init --yes --check").exits(0).stderr_has("the base is red: it fails `test`");
    world.sh("git add -f ignored && git commit -qm mend");
    world.wade("init --yes --check").exits(0).stdout_has("Next: `wade doctor`");
}

#[test]
fn the_help_starts_with_the_first_commands_and_has_examples() {
    let world = World::new();
    let help = world.sh("wade --help");
    let at = |words| help.find(words).unwrap();
    assert!(at("  init") < at("  ship 42") && at("Run by agents") < at("plan-session"), "{help}");
    for asking in ["ship --help", "help ship", "run ship -h"] {
        world.wade(asking).exits(0).stdout_has("Examples:\n  wade run ship 42");
    }
}

#[test]
fn a_command_needs_no_group_and_a_task_not_its_whole_id() {
    let world = World::new();
    world.tasks(&[
        ("79280412", "feat: one", "Work."),
        ("79281000", "feat: two", "Work."),
        ("1234", "feat: old", "Work."),
        ("12345678", "feat: new", "Work."),
    ]);
    world.publish();
    world.wade("shp 42").exits(2).stderr_has("'ship'");
    world.wade("read 7928").exits(2).stderr_has("`79280412`, `79281000`");
    world.wade("read 1234").exits(0).stdout_has("feat: old");
    world.implement("79280").exits(0);
    world.wade("logs 79280").exits(0);
    world.wade("merge 79280").exits(0);
    assert!(!world.sh("wade list").contains("feat: one"));
}

#[test]
fn an_address_names_an_issue_of_this_repository_only() {
    let world = World::new();
    let _github = Github::serve(&world);
    world.wade("read https://github.com/Acme/demo/issues/42?x=1").exits(0).stdout_has("add login");
    world.wade("ship https://github.com/acme/other/issues/42").exits(2).stderr_has("acme/other");
    world.wade("ship https://github.com/acme/demo/pull/42").exits(2);
}

#[test]
fn a_push_that_the_remote_s_rules_forbid_is_not_suggested_again() {
    let world = World::new();
    world.implement("42").exits(0);
    world.write("../origin.git/hooks/pre-receive", "#!/bin/sh\n! grep -q refs/heads/main\n");
    let run = world.wade("run merge 42 --json").exits(1).stderr_has("the right to push to `main`");
    assert_eq!(run.json()["tasks"][0]["next"], Value::Null);
}

#[test]
fn doctor_tries_the_remote_and_misses_this_machine_s_key() {
    let world = World::with("[cache]\nremote = 'origin'");
    let key = world.sh("wade cache key");
    world.wade("doctor").stdout_has("`origin` answers").stdout_has(&format!("add \"{key}\""));
    world.configure("true", &format!("[cache]\ntrusted_keys = ['{key}']"));
    world.sh("git remote set-url origin ../missing.git");
    world.wade("doctor").exits(1).stdout_has("does not answer").stdout_has("is in `cache.trusted");
}
