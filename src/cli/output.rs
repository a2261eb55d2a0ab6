//! Where results go. A file appears whole or not at all, and never takes the place of an input.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use same_file::Handle;

use crate::diagnostic::{Error, Result, printable};
use crate::source::Input;

/// Writes to standard output, and flushes it.
pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    let written = out.write_all(bytes).and_then(|()| out.flush());
    Ok(written.context("cannot write to standard output")?)
}

/// Nothing can be done if standard error is closed, and the result still stands.
pub fn print_aside(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Writes each of `lines` to standard error, after `kind` and a colon.
pub fn print_remarks<T: AsRef<str>>(kind: &str, lines: impl IntoIterator<Item = T>) {
    print_aside(&lines.into_iter().map(|line| format!("{kind}: {}\n", printable(line.as_ref()))).collect::<String>());
}

/// Where one artifact is written. A file changes only on [`Self::commit`].
pub struct Target {
    name: PathBuf,
    destination: Destination,
}

/// Who may use a file.
struct Access {
    permissions: Permissions,
    /// The user and group of the file that is replaced.
    #[cfg(unix)]
    owner: Option<(u32, u32)>,
}

impl Access {
    /// Gives `file` this access, as far as the system allows. Only root can give a file away, and some file systems have no permissions.
    fn grant(&self, file: &File) -> io::Result<()> {
        #[cfg(unix)]
        if let Some((user, group)) = self.owner {
            use std::os::unix::fs::fchown;
            let _ = fchown(file, Some(user), Some(group)).or_else(|_| fchown(file, None, Some(group)));
        }
        file.set_permissions(self.permissions.clone())
    }
}

enum Destination {
    Stdout,
    /// A pipe or device. It is opened at the first write, because opening a pipe waits for its reader.
    Stream(Option<File>),
    /// The draft has no name until it is whole, so a kill leaves nothing behind.
    Replacement {
        path: PathBuf,
        draft: File,
        access: Access,
    },
}

impl Target {
    /// Fails now, before any slow work, if `name` cannot be written.
    pub fn prepare(name: &Path, inputs: &[Input]) -> Result<Self> {
        let existing = fs::metadata(name).ok();
        let is_file = existing.as_ref().is_some_and(Metadata::is_file);
        let handle = if is_file { Handle::from_path(name).ok() } else { None };
        let is_input = || handle.is_some() && inputs.iter().any(|input| handle_of(input) == handle);
        let names_stdout = name == "/dev/stdout" || name == "/dev/fd/1";
        let is_stdout_file = || handle.is_some() && handle == Handle::stdout().ok();
        let destination = if name == "-" {
            Destination::Stdout
        } else if is_input() {
            return Err(Error::usage(format!("{} is an input, and would be overwritten", name.display()))
                .help("write to another file"));
        } else if names_stdout || is_stdout_file() {
            Destination::Stdout
        } else {
            stream_or_replacement(name, existing).with_context(|| cannot_write(name))?
        };
        Ok(Self { name: name.to_owned(), destination })
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.destination, Destination::Stdout)
    }

    /// Whether both are the same file, or both standard output.
    pub fn clashes_with(&self, other: &Self) -> bool {
        match (&self.destination, &other.destination) {
            (Destination::Replacement { path, .. }, Destination::Replacement { path: other, .. }) => path == other,
            _ => self.is_stdout() && other.is_stdout(),
        }
    }

    /// Adds `bytes` to what was written before.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.destination {
            Destination::Stdout => return print(bytes),
            Destination::Stream(Some(file)) | Destination::Replacement { draft: file, .. } => file.write_all(bytes),
            Destination::Stream(unopened) => {
                OpenOptions::new().append(true).open(&self.name).and_then(|file| unopened.insert(file).write_all(bytes))
            }
        };
        Ok(written.with_context(|| cannot_write(&self.name))?)
    }

    /// Puts the finished file in place.
    pub fn commit(self) -> Result<()> {
        let Destination::Replacement { path, mut draft, access } = self.destination else { return Ok(()) };
        let named = tempfile::Builder::new()
            .prefix(".csvreg")
            .make_in(folder(&path), |temporary| name_draft(&mut draft, temporary, &access));
        let persisted = named.and_then(|named| Ok(named.persist(&path)?));
        Ok(persisted.with_context(|| cannot_write(&self.name))?)
    }
}

fn handle_of(input: &Input) -> Option<Handle> {
    match input {
        Input::File(path) if path.is_file() => Handle::from_path(path).ok(),
        Input::Stdin => Handle::stdin().ok(),
        _ => None,
    }
}

fn stream_or_replacement(name: &Path, existing: Option<Metadata>) -> io::Result<Destination> {
    match existing {
        Some(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Some(existing) if !existing.is_file() || name.starts_with("/dev/fd") || name == "/dev/stderr" => {
            Ok(Destination::Stream(None))
        }
        existing => replacement(name, existing),
    }
}

fn cannot_write(name: &Path) -> String {
    format!("cannot write {}", name.display())
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn replacement(name: &Path, existing: Option<Metadata>) -> io::Result<Destination> {
    let name = follow_links(name)?;
    let is_folder = name.as_os_str().as_encoded_bytes().ends_with(b"/");
    let parent = fs::canonicalize(folder(&name))?;
    let path = match name.file_name() {
        Some(file_name) if !is_folder => parent.join(file_name),
        _ => return Err(io::ErrorKind::IsADirectory.into()),
    };
    let draft = tempfile::tempfile_in(folder(&path))?;
    let permissions = match &existing {
        Some(existing) => OpenOptions::new().write(true).open(&path).map(|_| existing.permissions())?,
        // Temporary files are private, so an ordinary new file shows what the user's umask allows.
        None => {
            let probe =
                tempfile::Builder::new().prefix(".csvreg").make_in(folder(&path), |probe| File::create_new(probe))?;
            probe.as_file().metadata()?.permissions()
        }
    };
    #[cfg(unix)]
    use std::os::unix::fs::MetadataExt;
    let access = Access {
        permissions,
        #[cfg(unix)]
        owner: existing.map(|existing| (existing.uid(), existing.gid())),
    };
    Ok(Destination::Replacement { path, draft, access })
}

/// Where a chain of links ends, whether or not there is a file yet. The links themselves are never replaced.
fn follow_links(name: &Path) -> io::Result<PathBuf> {
    /// Linux's own limit.
    const MOST_LINKS: usize = 40;
    let mut name = name.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(link) = fs::read_link(&name) else { return Ok(name) };
        name = folder(&name).join(link);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Gives the draft a name, or where the system cannot, copies it to that name.
fn name_draft(draft: &mut File, name: &Path, access: &Access) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        use std::os::fd::AsRawFd;
        let is_ready = access.grant(draft).is_ok();
        draft.sync_all()?;
        if is_ready
            && linkat(CWD, format!("/proc/self/fd/{}", draft.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW).is_ok()
        {
            return Ok(());
        }
    }
    let mut copy = File::create_new(name)?;
    let _ = access.grant(&copy);
    let copied = copy_draft(draft, &mut copy);
    if copied.is_err() {
        let _ = fs::remove_file(name);
    }
    copied
}

fn copy_draft(draft: &mut File, copy: &mut File) -> io::Result<()> {
    draft.rewind()?;
    io::copy(draft, copy)?;
    copy.sync_all()
}
