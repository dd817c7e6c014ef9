use workspace::Sealed;

use crate::rig::*;

#[tokio::test]
async fn what_is_left_is_committed_once() {
    let mut rig = Rig::with(&[("a.txt", "one\n"), (".gitignore", "built\n")]);
    rig.repo.author = r#"Bot "B\" O'Neil <bot@example.com>"#.to_owned().try_into().unwrap();
    let workspace = rig.open("1-a").await;
    let change = sealed(
        &workspace,
        "echo two >a.txt; git commit -qam mine; echo none >'-新 x'; touch built",
    )
    .await;
    says(&change.summary, "2 files changed, 2 insertions(+), 1 deletion(-)");
    says(&change.summary, "-新 x");
    let log = worker(&workspace, "git status -s; git log --format='%s %an' trunk..").await;
    assert_eq!(log, "Fix it Bot \"B\\\" O'Neil\nmine Bot \"B\\\" O'Neil");
    assert_eq!(sealed(&workspace, "").await, change);
    let diff = rig.workspaces.diff(&rig.repo, change.base.as_deref(), &change.commit).await;
    says(&diff.unwrap(), "-one\n+two");
}

#[tokio::test]
async fn files_equal_to_the_base_are_nothing() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    for script in ["", "echo two >a.txt; git commit -qam two; echo one >a.txt"] {
        worker(&workspace, script).await;
        assert_eq!(workspace.seal("Fix it", &[]).await, Ok(Sealed::Nothing));
    }
}

#[tokio::test]
async fn line_ends_that_defy_the_attributes_are_not_the_workers_change() {
    let rig = Rig::with(&[("gradlew.bat", "one\r\n"), ("a \"b\".bat", "one\r\n")]);
    rig.origin(
        "echo '*.bat text eol=crlf' >.gitattributes; git add .gitattributes; git commit -qm eol",
    );
    let workspace = rig.open("1-a").await;
    worker(&workspace, "touch -t 200101010000 *.bat").await;
    assert_eq!(workspace.pending_diff().await.unwrap(), "");
    assert_eq!(workspace.seal("Fix it", &[]).await, Ok(Sealed::Nothing));
    assert_eq!(changed(&sealed(&workspace, r"printf 'two\r\n' >gradlew.bat").await), 1);
    assert_eq!(changed(&sealed(&workspace, "chmod +x a*.bat").await), 2);
}

#[tokio::test]
async fn the_state_of_the_workers_git_does_not_matter() {
    let rig = Rig::new();
    let messes = [
        "mkdir .git/hooks; for h in pre-commit reference-transaction; do ln -s /bin/false .git/hooks/$h; done",
        "git config commit.gpgSign true; git config core.bare true; git config --global user.name ''",
        "git config filter.x.clean 'echo other'; echo '* filter=x' >.git/info/attributes",
        "echo '[broken' >.git/config; touch .git/index.lock .git/HEAD.lock",
        "git switch -q --detach; git branch -qD \"agent/$SUPERAGENT_NAME\"; git gc -q",
        "git checkout -q --orphan other",
        "echo garbage >.git/HEAD; echo garbage >.git/index",
        "rm -rf .git",
        "rm -rf .git; git init -q",
    ];
    for (n, mess) in messes.iter().enumerate() {
        let workspace = rig.open(&format!("{n}-a")).await;
        let change = sealed(&workspace, &format!("{mess}; echo two >a.txt")).await;
        let diff = rig.workspaces.diff(&rig.repo, change.base.as_deref(), &change.commit).await;
        assert!(diff.unwrap().ends_with("-one\n+two\n") && changed(&change) == 1, "{mess}");
        assert_eq!(sealed(&workspace, "").await, change, "{mess}");
    }
}

#[tokio::test]
async fn conflicts_are_refused_until_resolved() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let conflict = "git switch -qc side; echo side >a.txt; git commit -qam side; git switch -q -
                    echo mine >a.txt; git commit -qam mine; ! git rebase side";
    says(&refused(&workspace, conflict).await, "rebase");
    says(
        &refused(&workspace, "git rebase --abort; ! git merge side").await,
        "unresolved conflicts",
    );
    says(&refused(&workspace, "git add a.txt").await, "markers");
    sealed(&workspace, "echo both >a.txt").await;
    worker(&workspace, "git merge-base --is-ancestor side HEAD; test ! -e .git/MERGE_HEAD").await;
}

#[tokio::test]
async fn conflict_markers_are_found_in_a_file_with_crlf() {
    let rig = Rig::with(&[("a.txt", "one\r\n")]);
    let workspace = rig.open("1-a").await;
    let conflict = r"git switch -qc side; printf 'side\r\n' >a.txt; git commit -qam side
                     git switch -q -; printf 'mine\r\n' >a.txt; git commit -qam mine
                     git merge side || git add a.txt";
    says(&refused(&workspace, conflict).await, "markers");
}

#[tokio::test]
async fn a_secret_is_refused_wherever_it_is() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    says(&refused(&workspace, &format!("printf '\\0{SECRET}' >key")).await, "The file key");
    sealed(&workspace, "rm key; echo two >a.txt").await;
    for (script, place) in [
        ("echo $S >old; git add .; git commit -qm x; git rm -q old", "The file old"),
        ("git commit -q --allow-empty -m $S", "The message"),
        ("touch $S; git add .; git commit -qm x; rm $S", "A file name"),
    ] {
        let why = refused(&workspace, &format!("S={SECRET}; {script}")).await;
        says(&why, place);
        assert!(!why.contains(SECRET));
        obey(&workspace, &why).await;
        assert_eq!(changed(&sealed(&workspace, "").await), 1);
    }
}

#[tokio::test]
async fn huge_files_and_nested_repositories_are_refused() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    says(&refused(&workspace, "head -c 52M /dev/zero >dump").await, "over 50 MiB");
    let why = refused(&workspace, "git add .; git commit -qm dump; rm dump; touch b").await;
    says(&why, "The file dump is over 50 MiB");
    obey(&workspace, &why).await;
    let nested = "git init -q lib; cd lib; touch f; git add f; git -c user.name=a -c user.email=b commit -qm f";
    says(&refused(&workspace, nested).await, "lib is a git repository");
    assert_eq!(changed(&sealed(&workspace, "rm -rf lib/.git").await), 2);
}

#[tokio::test]
async fn a_workflow_change_needs_the_setting() {
    let mut rig = Rig::with(&[(".github/workflows/ci.yml", "old")]);
    rig.commit(&[(".github/workflows/ci.yml", "new")]);
    let workspace = rig.open("1-a").await;
    for script in [
        "echo x >.github/workflows/ci.yml",
        "git mv .github/workflows/ci.yml ci.yml",
        "touch b .gitlab-ci.yml; git add .; git commit -qm x; rm .gitlab-ci.yml",
        "git reset -q --hard $(git commit-tree -m merge -p HEAD -p HEAD~ HEAD~^{tree})",
    ] {
        says(&refused(&workspace, script).await, "allow_workflow_changes");
        worker(&workspace, "git reset -q --hard trunk").await;
    }
    sealed(&workspace, "touch .github/workflows.md").await;
    workspace.close().await;
    rig.repo.allow_workflow_changes = true;
    sealed(&rig.open("1-a").await, "echo x >.github/workflows/ci.yml").await;
}

#[tokio::test]
async fn history_must_be_sound_and_build_on_the_base() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    let why = refused(&workspace, "echo two >a.txt; git commit -qa --amend -m mine").await;
    says(&why, "does not build on the base");
    obey(&workspace, &why).await;
    sealed(&workspace, "").await;
    let dateless =
        "printf 'tree %s\\nparent %s\\nauthor a\\ncommitter a\\n\\nx' $(git rev-parse HEAD: HEAD) |
                    git hash-object -w -t commit --literally --stdin >~/id; mv ~/id .git/HEAD";
    says(&refused(&workspace, dateless).await, "malformed");
}

#[tokio::test]
async fn no_ticket_reads_anothers_unpublished_commits() {
    let rig = Rig::new();
    let (first, second) = (rig.open("1-a").await, rig.open("2-a").await);
    let visible = "git cat-file --batch-all-objects --batch-check";
    let before = worker(&second, visible).await;
    sealed(&first, "echo two >a.txt").await;
    refused(&first, &format!("echo {SECRET} >a.txt; git commit -qam key")).await;
    assert_eq!(worker(&second, visible).await, before);
    worker(
        &second,
        r#"cd "$(cat .git/objects/info/alternates)"; test "$(ls ..)" = objects; ! touch x"#,
    )
    .await;

    let commit = worker(&first, "git rev-parse HEAD").await;
    says(
        &final_error(rig.workspaces.publish(&rig.repo, "agent/1-a", &commit, &rig.target).await),
        "sealed",
    );
}

#[tokio::test]
async fn the_pending_diff_changes_nothing() {
    let rig = Rig::new();
    let workspace = rig.open("1-a").await;
    worker(&workspace, "echo two >a.txt; git commit -qam two; echo fresh >b.txt").await;
    let state = "find . -type f -exec cksum {} + | sort";
    let before = worker(&workspace, state).await;
    let diff = workspace.pending_diff().await.unwrap();
    says(&diff, "-one\n+two");
    says(&diff, "+fresh");
    assert_eq!(worker(&workspace, state).await, before);

    let change = sealed(&workspace, "seq 1000000 >long").await;
    let sealed = rig.workspaces.diff(&rig.repo, change.base.as_deref(), &change.commit).await;
    for diff in [workspace.pending_diff().await.unwrap(), sealed.unwrap()] {
        assert!(diff.len() < 5 << 20 && diff.ends_with("bytes]"));
    }
}

#[tokio::test]
async fn a_file_that_is_kept_encrypted_does_not_go_out_as_plain_text() {
    let rig = Rig::with(&[
        (".gitattributes", "*.ipynb filter=nbstripout\n"),
        ("keys/.gitattributes", "*.env filter=git-crypt diff=git-crypt\n"),
    ]);
    let workspace = rig.open("1-a").await;
    let add = "echo KEY=1 >'keys/new one.env'";
    says(&refused(&workspace, add).await, "keeps keys/new one.env encrypted");
    let hidden = "git rm -q keys/.gitattributes; git add -A; git commit -qm one
                  git rm -q keys/*.env; git commit -qm two";
    says(&refused(&workspace, hidden).await, "keeps keys/new one.env encrypted");
    sealed(&workspace, "git reset -q --hard HEAD~2; touch a.env a.ipynb keys/README").await;
}
