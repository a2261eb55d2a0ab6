//! Where results go. A file appears whole or not at all, and never takes the place of an input.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::diagnostic::{Error, Result, printable};
use crate::table::Input;

pub fn print(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)
        .and_then(|()| out.flush())
        .map_err(|error| Error::io("cannot write to standard output", &error))
}

/// Nothing can be done if standard error is closed, and the result still stands.
pub fn print_aside(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn print_notes<T: AsRef<str>>(notes: impl IntoIterator<Item = T>) {
    print_aside(&notes.into_iter().map(|note| format!("note: {}\n", printable(note.as_ref()))).collect::<String>());
}

pub struct Target {
    name: PathBuf,
    place: Place,
}

enum Place {
    Stdout,
    /// A pipe or device. It is opened at the first write, because opening a pipe waits for its reader.
    Stream(Option<File>),
    /// The draft has no name until it is whole, so a kill leaves nothing behind.
    Replacement {
        path: PathBuf,
        draft: File,
        permissions: Permissions,
    },
}

impl Target {
    /// Fails now, before any slow work, if `name` cannot be written.
    pub fn prepare(name: &Path, inputs: &[Input]) -> Result<Self> {
        let existing = fs::metadata(name).ok();
        let handle = existing.as_ref().filter(|existing| existing.is_file()).and_then(|_| Handle::from_path(name).ok());
        let handle_of = |input: &Input| match input {
            Input::File(path) if path.is_file() => Handle::from_path(path).ok(),
            Input::Stdin => Handle::stdin().ok(),
            _ => None,
        };
        let place = match existing {
            _ if name == "-" => Ok(Place::Stdout),
            _ if handle.is_some() && inputs.iter().any(|input| handle_of(input) == handle) => {
                return Err(Error::usage(format!("{} is an input, and would be overwritten", name.display()))
                    .help("write to another file"));
            }
            _ if ["/dev/stdout", "/dev/fd/1"].iter().any(|own| name == *own)
                || (handle.is_some() && handle == Handle::stdout().ok()) =>
            {
                Ok(Place::Stdout)
            }
            Some(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Some(existing) if !existing.is_file() || name.starts_with("/dev/fd") || name == "/dev/stderr" => {
                Ok(Place::Stream(None))
            }
            existing => replacement(name, existing.map(|existing| existing.permissions())),
        };
        Ok(Self { name: name.to_owned(), place: place.map_err(|error| unwritable(name, &error))? })
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.place, Place::Stdout)
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        match (&self.place, &other.place) {
            (Place::Replacement { path, .. }, Place::Replacement { path: other, .. }) => path == other,
            _ => self.is_stdout() && other.is_stdout(),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.place {
            Place::Stdout => return print(bytes),
            Place::Stream(Some(file)) | Place::Replacement { draft: file, .. } => file.write_all(bytes),
            Place::Stream(unopened) => {
                OpenOptions::new().append(true).open(&self.name).and_then(|file| unopened.insert(file).write_all(bytes))
            }
        };
        written.map_err(|error| unwritable(&self.name, &error))
    }

    /// Puts the finished file in place.
    pub fn commit(self) -> Result<()> {
        let Place::Replacement { path, mut draft, permissions } = self.place else { return Ok(()) };
        let named = tempfile::Builder::new()
            .prefix(".csvreg")
            .make_in(folder(&path), |temporary| name_draft(&mut draft, temporary, &permissions));
        named.and_then(|named| Ok(named.persist(&path)?)).map_err(|error| unwritable(&self.name, &error))
    }
}

fn unwritable(name: &Path, error: &io::Error) -> Error {
    Error::io(format_args!("cannot write {}", name.display()), error)
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn replacement(name: &Path, existing: Option<Permissions>) -> io::Result<Place> {
    // A link is followed and kept, even one whose file does not exist yet.
    let name = fs::canonicalize(name)
        .or_else(|_| fs::read_link(name).map(|link| folder(name).join(link)))
        .unwrap_or_else(|_| name.to_owned());
    let is_folder = name.as_os_str().as_encoded_bytes().ends_with(b"/");
    let path = fs::canonicalize(folder(&name))?
        .join(name.file_name().filter(|_| !is_folder).ok_or(io::ErrorKind::IsADirectory)?);
    let draft = tempfile::tempfile_in(folder(&path))?;
    let permissions = match existing {
        Some(permissions) => OpenOptions::new().write(true).open(&path).map(|_| permissions)?,
        // Temporary files are private, so an ordinary new file shows what the user's umask allows.
        None => tempfile::Builder::new()
            .prefix(".csvreg")
            .make_in(folder(&path), |probe| File::create_new(probe))?
            .as_file()
            .metadata()?
            .permissions(),
    };
    Ok(Place::Replacement { path, draft, permissions })
}

/// Gives the draft a name, or where the system cannot, copies it to that name.
fn name_draft(draft: &mut File, name: &Path, permissions: &Permissions) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        use std::os::fd::AsRawFd;
        let is_ready = draft.set_permissions(permissions.clone()).is_ok();
        draft.sync_all()?;
        if is_ready
            && linkat(CWD, format!("/proc/self/fd/{}", draft.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW).is_ok()
        {
            return Ok(());
        }
    }
    let mut copy = File::create_new(name)?;
    // Some file systems have no permissions to set.
    let _ = copy.set_permissions(permissions.clone());
    draft
        .rewind()
        .and_then(|()| io::copy(draft, &mut copy))
        .and_then(|_| copy.sync_all())
        .inspect_err(|_| _ = fs::remove_file(name))
}
