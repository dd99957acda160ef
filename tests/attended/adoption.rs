//! A worktree, branch and draft that wade-cli left.

use super::*;

#[test]
fn work_in_flight_is_taken_over_with_its_base_and_its_hidden_edits() {
    let (world, github) = on_github("");
    world.write("AGENTS.md", "# Rules\n");
    world.write(".gitignore", "target/\n");
    world.publish();
    world.sh("git push -q origin main:develop
              git worktree add -q -b feat/42-old-title ../.worktrees/repo/feat-42-old-title");
    let tree = Tree { world: &world, root: world.root.join(".worktrees/repo/feat-42-old-title") };
    tree.sh(r#"git commit -q --allow-empty -m 'chore: scaffold branch for #42' && git push -q origin HEAD
        echo x > login.txt && git add . && git commit -qm 'feat: login'
        mkdir -p .wade/githooks .claude && echo develop > .wade/base_branch
        echo '{"command": "wade-hook stop"}' > .claude/settings.json
        printf '#!/bin/sh\nexit 1\n' > .wade/githooks/pre-push && chmod +x .wade/githooks/pre-push
        git config extensions.worktreeConfig true && git config --worktree core.hooksPath .wade/githooks
        printf 'Mine.\n<!-- wade:pointer:start -->\nGo.\n<!-- wade:pointer:end -->\n' >> AGENTS.md
        printf '# wade:worktree:start\n.wade/\nPR-SUMMARY.md\n' >> .gitignore
        printf '.claude/settings.json\n# wade:worktree:end\n' >> .gitignore
        git update-index --skip-worktree AGENTS.md .gitignore && echo Done. > PR-SUMMARY.md"#);
    let plan =
        "Implements #42\n\n<!-- wade:plan:start -->\n\nThe old plan.\n\n<!-- wade:plan:end -->";
    github.with(|it| {
        it.add_pull("feat/42-old-title", plan);
        it.item(PULL)["baseRefName"] = "develop".into();
    });

    tree.session("done --skip-review").exits(1).stderr_has("uncommitted changes: `AGENTS.md`");
    assert_eq!(tree.sh("cat AGENTS.md .gitignore"), "# Rules\nMine.\ntarget/");
    assert!(!tree.root.join(".claude/settings.json").exists());
    tree.commit("AGENTS.md");
    tree.session("done --skip-review").exits(0);
    tree.sh("git push -q origin HEAD");
    holds(&field(&github, PULL, "body"), &["Closes #42", "The old plan."]);
    assert_eq!(field(&github, PULL, "baseRefName"), "develop");
    assert_eq!(Tree::enter(&world, "42").root, tree.root);
}
