//! What the sandbox costs: a launch, and a test suite.

use crate::projects::{project, run, settle};
use crate::support::World;
use crate::timing::{medians, row, time};

/// Starts a server, and has 200 tests each read, write and compute, and ask it five times.
const SUITE: &str = r#"
import hashlib, http.server, pathlib, subprocess, tempfile, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for test in range(200):
    with tempfile.TemporaryDirectory() as directory:
        for source in sorted(pathlib.Path("src/0").glob("*/*"))[:20]:
            pathlib.Path(directory, source.name).write_bytes(source.read_bytes())
        subprocess.run(["ls", directory], check=True, capture_output=True)
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", 20_000)
    for request in range(5):
        urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/src/app.txt").read()
"#;

pub fn costs() {
    let world = project(300, 1);
    // A rule is made for each entry beside a hidden one, so the home has to be a lived-in one.
    for directory in ["", ".config/", ".local/share/", ".cache/"] {
        (0..100).for_each(|at| world.write(world.home.join(format!("{directory}{at}/file")), ""));
    }
    world.write("suite.py", SUITE);
    world.configure("true", "[checks.suite]\nrun = '/usr/bin/python3 suite.py'");
    world.publish();
    settle(&world);
    compare(&world, "Run a check that does nothing, confined", "test", 101);
    compare(&world, "A suite with 1,000 connections and 4,000 files, confined", "suite", 7);
}

fn compare(world: &World, work: &str, check: &str, rounds: usize) {
    let [confined, free] = medians(rounds, |_| {
        ["--sandbox", "--no-sandbox"].map(|flag| {
            time(&mut run(world, "wade", &format!("run check {check} --redo check {flag}")))
        })
    });
    row(work, confined, "`--no-sandbox`", free);
}
