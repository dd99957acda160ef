//! What the guard knows about programs. Every row that fits a command applies.

use super::row::Operands::{
    All, AllOrHere, At, Build, Copy, Directories, Entries, First, FirstOrHere, Here, Last, Move,
    Read,
};
use super::row::{Row, row};

/// Options that name an output in almost any program. They count where no row fits.
pub const USUAL_OUTPUTS: &str = "-o -out --out --output --outfile --out-file --output-file --outdir \
    --out-dir --outDir --outFile --output-dir --output-directory --output-path --outputFile --dest \
    --destination --dest-dir --target-dir --build-dir --cache-dir --log-file --logfile --report-file \
    --junitxml --junit-xml --basetemp --coverageDirectory --export-json --export-markdown --result-file \
    --cov-report -coverprofile -cpuprofile -memprofile";

const INSTALLS: &str =
    "install i ci add remove rm uninstall update up upgrade link dedupe prune init";
const NODE_DIRECTORY: &str = "--prefix -C --dir --cwd";
const PIP_PLACES: &str = "-t --target --prefix --root -d --dest -w --wheel-dir";
const COPY_VALUES: &str = "-S --suffix -m --mode -o --owner -g --group";
const MAKES_NOTHING: &str = "-n --dry-run --just-print -q --version";
const ONLY_CHECKS: &str = "--check --diff --check-only --dry-run";

#[rustfmt::skip]
pub const PROGRAMS: &[Row] = &[
    // `-o` is no output here, or the paths are another machine's.
    row("grep egrep fgrep ggrep zgrep pcregrep ugrep rg ag ack ls ps df du lsof stat diff cmp comm join cut od strings nm cat less head tail \
         wc file echo printf test [ set ssh mount findmnt lsblk man jq kubectl docker podman aws gh adb which", Read),

    // Files
    row("rm rmdir unlink trash trash-put rimraf", Entries),
    row("mkdir mkdirp", Directories).takes("-m --mode"),
    row("touch", All).takes("-r --reference -d --date -t"),
    row("truncate shred fallocate", All).takes("-s --size -r --reference -n -l -o"),
    row("tee sponge mkfifo vi vim nvim nano ed ex dos2unix unix2dos strip optipng mogrify", All).takes("-c -m"),
    row("chmod", All).after_one_unless("--reference -x -w -r"),
    row("chown chgrp chattr chflags", All).after_one_unless("--reference -i"),
    row("setfacl", All).takes("-m -x"),
    row("cp gcp ditto", Copy).takes(COPY_VALUES).target("-t --target-directory"),
    row("install ginstall", Copy).takes(COPY_VALUES).target("-t --target-directory").unless("-d --directory"),
    row("install ginstall", Directories).takes(COPY_VALUES).when("-d --directory"),
    row("mv gmv", Move).takes("-S --suffix").target("-t --target-directory"),
    row("rename", Entries).after_one_unless("-e").unless("-n"),
    row("rsync", Copy).takes("-e -f --rsh --filter --exclude --include --exclude-from --files-from")
        .outputs("--log-file --backup-dir").unless("-n --dry-run --list-only"),
    row("rsync", Move).when("--remove-source-files").unless("-n --dry-run"),
    row("scp", Copy).takes("-P -i -o -F -J"),
    row("docker podman kubectl", Copy).verbs("cp"),
    row("docker podman", Read).verbs("save export build").outputs("-o --output"),
    row("sort shuf tree base64 iconv", Read).outputs("-o --output"),
    row("uniq", Last).takes("-f -s -w"),
    row("xxd", Last).takes("-s -l -c -g -o"),
    row("split", FirstOrHere).takes("-l -b -n -a -C").after(1),
    row("csplit", Here).instead("-f --prefix"),
    row("json.tool", Last).takes("--indent"),
    row("pg_dump", Read).outputs("-f --file"),
    row("sqlite3 duckdb", First).when_given("insert update delete create drop alter vacuum .import"),
    row("crontab", At("/var/spool/cron")).unless("-l"),

    // Editors of text
    row("sed gsed", All).takes("-e -f --expression --file -l").when("-i -I --in-place")
        .after_one_unless("-e -f --expression --file"),
    row("perl ruby", All).takes("-e -E -M -I -m -r").when("-i").after_one_unless("-e -E"),
    row("awk gawk", All).takes("-i -f -v -F").when("-i").after_one_unless("-f"),
    row("yq", Last).when("-i --inplace --in-place"),
    row("sd", All).after(2).unless("-p --preview"),

    // Archives
    row("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd pigz lz4 brotli", All).takes("-S -T -o")
        .unless("-c --stdout -l --list -t --test -o"),
    row("zstd unzstd brotli", Read).outputs("-o"),
    row("zip", First).takes("-x -i").unless("-sf"),
    row("unzip", Here).takes("-x -P").instead("-d").unless("-l -t -p -v -Z -c"),
    row("ar jar", First).verbs("r rc rcs cr crs d cf cvf cfm cfe uf"),
    row("zipfile tarfile", Last).when("-e --extract"),
    row("zipfile tarfile", First).when("-c --create"),
    row("7z 7za 7zz", First).verbs("a d u"),
    row("7z 7za 7zz", Here).verbs("x e").instead("-o"),
    row("cpio", Here).when("-i --extract").enters("-D --directory").unless("-t"),

    // Formatters and fixers
    row("prettier biome", AllOrHere).takes("--config --ignore-path").when("--write -w"),
    row("eslint stylelint markdownlint", AllOrHere).takes("-c --config --ext").when("--fix"),
    row("black isort rustfmt", All).takes("-l --line-length --config --config-path --edition --profile").unless(ONLY_CHECKS),
    row("ruff", AllOrHere).verbs("format").takes("--config").unless(ONLY_CHECKS),
    row("ruff", AllOrHere).verbs("check").takes("--config --select").when("--fix"),
    row("gofmt goimports gofumpt shfmt", All).when("-w"),
    row("clang-format autopep8 yapf", All).when("-i --in-place"),
    row("rubocop", AllOrHere).when("-a -A --autocorrect"),
    row("terraform tofu deno go", AllOrHere).verbs("fmt").unless("-check --check"),

    // Builds and packages
    row("gcc g++ cc c++ clang clang++ ld as rustc swiftc nasm pandoc dot", Read).takes("-I -L -D -W -l -f -m -T")
        .outputs("-o --output --out-dir"),
    row("protoc", Read).outputs("--go_out --python_out --java_out --cpp_out --js_out"),
    row("javac babel", Read).outputs("-d --out-dir"),
    row("ffmpeg", Last).takes("-f -c -r -s -t -ss -vf").when("-i"),
    row("convert magick pdftotext wkhtmltopdf", Last),
    row("openssl", Read).outputs("-out -keyout"),
    row("ssh-keygen", Read).outputs("-f").unless("-l -y -F"),
    row("make gmake ninja", Build).takes("-f").enters("-C --directory").unless(MAKES_NOTHING),
    row("make gmake ninja", Read).when_given("install uninstall").variables("DESTDIR PREFIX prefix").unless(MAKES_NOTHING),
    row("cmake", Build).takes("-S -G -D").instead("-B --build --prefix").unless("--version -E"),
    row("mvn mvnw gradle gradlew tox", Build).enters("-p --project-dir").unless("--version -v"),
    row("cargo", Build).verbs("build b check c test t run r bench doc clippy clean nextest")
        .instead("--target-dir").variables("CARGO_TARGET_DIR").beside("--manifest-path"),
    row("cargo", Here).verbs("fmt fix add remove update").beside("--manifest-path").unless(ONLY_CHECKS),
    row("cargo uv poetry", FirstOrHere).verbs("new init").takes("--name --vcs --edition --python"),
    row("cargo", At("~/.cargo/bin")).verbs("install uninstall").instead("--root").unless("--list"),
    row("go", Build).verbs("build").enters("-C").instead("-o"),
    row("go", Read).verbs("install").variables("GOBIN"),
    row("go", Here).verbs("get generate").enters("-C"),
    row("npm pnpm yarn bun", Build).verbs(INSTALLS).enters(NODE_DIRECTORY).unless("-g --global --dry-run"),
    row("npm pnpm yarn bun", Build).verbs("run build test t").enters(NODE_DIRECTORY).instead(USUAL_OUTPUTS),
    row("npm pnpm yarn bun", At("/usr/local/lib/node_modules")).verbs(INSTALLS).when("-g --global").instead("--prefix"),
    row("npm pnpm yarn", At("~/.npmrc")).verbs("config").when_given("set delete").unless("--location"),
    row("pip pip3", Read).verbs("install download wheel").outputs(PIP_PLACES),
    row("pip pip3", At("~/.local")).verbs("install").when("--user"),
    row("uv", Read).verbs("pip").outputs("--target --prefix -o --output-file"),
    row("uv poetry bundle composer", Build).verbs("sync lock add remove install update").enters("--directory --project -C"),
    row("uv", FirstOrHere).verbs("venv").takes("-p --python"),
    row("venv virtualenv", All).takes("-p --python --prompt"),
    row("apt apt-get dnf yum apk brew port snap", At("/usr")).verbs("install add remove purge uninstall upgrade")
        .unless("-s --simulate --dry-run"),
    row("gh", Here).verbs("run release").when_given("download").instead("-D --dir -O --output"),
];
