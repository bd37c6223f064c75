//! Finds .NET installations, and compiles and starts the programs in `samples/`.
//!
//! `CINDER_TEST_DOTNET` lists the installations' folders, oldest first. Without it, the `dotnet` on the PATH is used.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{Process, needs, on_path, succeeds};

#[derive(Clone, Debug)]
pub struct Runtime {
    root: PathBuf,
    pub major: u32,
}

/// The subfolder with the highest version, and its major number.
fn newest(folder: &Path) -> Option<(PathBuf, u32)> {
    let version = |path: PathBuf| {
        Some((
            path.file_name()?.to_str()?.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u32>>(),
            path,
        ))
    };
    let (version, path) = fs::read_dir(folder).ok()?.flatten().filter_map(|entry| version(entry.path())).max()?;
    Some((path, *version.first()?))
}

/// Empty, with the test said to be skipped, where there is no SDK.
pub fn runtimes() -> Vec<Runtime> {
    let roots: Vec<PathBuf> = match std::env::var_os("CINDER_TEST_DOTNET") {
        Some(list) => std::env::split_paths(&list).collect(),
        None => {
            on_path("dotnet").and_then(|path| Some(path.canonicalize().ok()?.parent()?.into())).into_iter().collect()
        }
    };
    let found: Vec<_> = roots
        .into_iter()
        .filter_map(|root| Some(Runtime { major: newest(&root.join("sdk"))?.1, root }))
        .filter(|runtime| runtime.major >= 8)
        .collect();
    needs("a .NET SDK, 8 or later", Some(found).filter(|found| !found.is_empty())).unwrap_or_default()
}

/// The folder with `Workloads.dll` and `Shop.dll`, compiled by the oldest SDK.
pub fn samples() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("samples");
        fs::create_dir_all(&folder).unwrap();
        let lock = fs::File::create(folder.join("lock")).unwrap();
        lock.lock().unwrap();
        let sdk = &runtimes()[0];
        for program in ["Workloads", "Shop"] {
            // Test processes that run side by side must not replace a file that another's target has open.
            let out = folder.join(format!("{program}.dll"));
            let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
            let config = fs::read_to_string(out.with_extension("runtimeconfig.json")).unwrap_or_default();
            if sources(program).iter().any(|source| modified(source) > modified(&out))
                || !config.contains(&format!("\"{}.0.0\"", sdk.major))
            {
                sdk.compile(program, &out, "portable");
            }
        }
        folder
    })
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == extension))
        .collect()
}

fn sources(program: &str) -> Vec<PathBuf> {
    files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("samples").join(program), "cs")
}

impl Runtime {
    pub fn dotnet(&self) -> Command {
        let mut command = Command::new(self.root.join("dotnet"));
        command
            .env("DOTNET_ROOT", &self.root)
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
            .env("DOTNET_LTTNG", "0");
        command
    }

    /// The C# compiler on one of the samples. `debug` is `portable` or `embedded`.
    pub fn compiler(&self, program: &str, out: &Path, debug: &str) -> Command {
        let packs = ["Microsoft.NETCore.App.Ref", "Microsoft.AspNetCore.App.Ref"]
            .map(|pack| newest(&self.root.join("packs").join(pack)).unwrap());
        let references = packs.iter().flat_map(|(pack, major)| files(&pack.join(format!("ref/net{major}.0")), "dll"));
        let mut command = self.dotnet();
        command.arg(newest(&self.root.join("sdk")).unwrap().0.join("Roslyn/bincore/csc.dll")).args([
            "-nologo",
            "-optimize+",
            "-nullable:enable",
        ]);
        command
            .args([format!("-debug:{debug}"), format!("-out:{}", out.display())])
            .args(references.map(|path| format!("-r:{}", path.display())))
            .args(sources(program));
        command
    }

    pub fn compile(&self, program: &str, out: &Path, debug: &str) {
        succeeds(&mut self.compiler(program, out, debug));
        let name = if program == "Shop" { "Microsoft.AspNetCore.App" } else { "Microsoft.NETCore.App" };
        let options = serde_json::json!({ "rollForward": "LatestMajor", "framework": { "name": name, "version": format!("{}.0.0", self.major) } });
        fs::write(
            out.with_extension("runtimeconfig.json"),
            serde_json::json!({ "runtimeOptions": options }).to_string(),
        )
        .unwrap();
    }

    /// A scenario of `Workloads.dll`, once it is ready. Words with `=` are environment variables.
    pub fn workload(&self, words: &str) -> Process {
        self.start(&samples().join("Workloads.dll"), words)
    }

    pub fn start(&self, assembly: &Path, words: &str) -> Process {
        let (variables, arguments): (Vec<_>, Vec<_>) = words.split_whitespace().partition(|word| word.contains('='));
        let mut process = Process::start(
            self.dotnet().arg(assembly).args(arguments).envs(variables.iter().filter_map(|word| word.split_once('='))),
        );
        assert_eq!(process.line(), "ready");
        process
    }

    /// The shop, and its address.
    pub fn shop(&self, story: &str) -> (Process, String) {
        // Idle threads that spin would hide what the shop's work costs.
        let mut command = self.dotnet();
        command.env("DOTNET_ThreadPool_UnfairSemaphoreSpinLimit", "0");
        let mut shop = Process::start(command.arg(samples().join("Shop.dll")).args(["serve", story]));
        let address = shop.line();
        (shop, address)
    }

    pub fn shoppers(&self, address: &str, per_second: u32, seconds: u32) -> Process {
        Process::start(self.dotnet().arg(samples().join("Shop.dll")).args([
            "visit",
            "leak",
            address,
            &per_second.to_string(),
            &seconds.to_string(),
        ]))
    }
}
