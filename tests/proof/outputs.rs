//! What one check builds for another.

use super::{lines, world};
use crate::support::World;

fn building(outputs: &str) -> World {
    let world = world("true", "", "dist/");
    let build = format!(
        "echo x >> {}/builds; mkdir -p dist; cp src/app.txt dist/app; chmod +x dist/app; ln -sf app dist/link",
        world.ctl.display()
    );
    let config =
        format!("needs = ['build']\n[checks.build]\nrun = '{build}'\ninputs = ['src']\n{outputs}");
    world.configure("test -x dist/link; cmp src/app.txt dist/app; test ! -e dist/stale", &config);
    world.publish();
    world.script("43.implement", &["echo four >> src/app.txt"]);
    world
}

#[test]
fn outputs_are_restored_for_a_check_that_needs_them_and_in_place() {
    let world = building("outputs = ['dist']");
    for id in ["42", "43", "44"] {
        world.implement(id).exits(0);
    }
    world.write("dist/stale", "mine");
    world.wade("run check").exits(0).stderr_has("set-aside");
    assert_eq!(world.sh("cat .git/wade/v1/main/set-aside/dist/stale"), "mine");
    world.sh("rm dist/app; wade run check; test -x dist/app");
    assert_eq!(lines(&world, "builds").len(), 2);
    assert!(!world.calls().contains("fix"));
}

#[test]
fn damaged_outputs_are_built_again() {
    let world = building("outputs = ['dist']");
    world.implement("42").exits(0);
    let damage = "for file in .git/wade/v1/outputs/*; do echo junk >> $file; done";
    world.sh(damage);
    world.implement("44").exits(0);
    world.wade("run check").exits(0);
    assert_eq!(lines(&world, "builds").len(), 3);
}

#[test]
fn a_check_with_no_outputs_runs_again_for_one_that_needs_it() {
    let world = building("");
    for id in ["42", "43", "44"] {
        world.implement(id).exits(0);
    }
    assert_eq!(lines(&world, "builds").len(), 3, "once for each task, and not twice");
    world.wade("run check").exits(0);
    assert_eq!(lines(&world, "builds").len(), 4);
}

#[test]
fn outputs_never_reach_outside_the_checkout() {
    let world = building("outputs = ['dist/app', 'dist/link']");
    world.implement("42").exits(0);
    world.sh("mkdir ../elsewhere; echo dist >> .git/info/exclude || { mkdir .git/info; echo dist > .git/info/exclude; }
              ln -s ../elsewhere dist");
    world.wade("run check").exits(1).stderr_has("is not a directory");
    assert_eq!(world.sh("ls ../elsewhere"), "");
    for outputs in ["../x", "/x", ".", ".git/hooks"] {
        world.configure("true", &format!("outputs = ['{outputs}']"));
        world.wade("run check").exits(2).stderr_has("inside the project");
    }
}
