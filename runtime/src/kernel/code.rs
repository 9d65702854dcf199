//! Compiled code on one device: what it declares, its loaded form, and its constants.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::header::{HEADER_MARKER, layout_marker, spelled};
use super::signature::{Parameter, Passing, Subject};
use super::spelling;
use crate::backend::Image;
use crate::element::Kind;
use crate::error::Result;
use crate::memory::{Buffer, Command, DeviceId, LoadedCode, Stream};

type Loaded = Arc<LoadedCode>;

pub(super) struct Code {
    origin: Origin,
    pub(super) checked: bool,
    device: DeviceId,
    library: OnceLock<Loaded>,
    /// Values for the next launch to upload, by symbol. The upload is put off because on the host backend the
    /// library must not be loaded before a launch.
    constants: Mutex<BTreeMap<String, Vec<u8>>>,
    has_constants: AtomicBool,
}

enum Origin {
    /// `declared` has each declared name and the description of its type, in the order of the image's names.
    Compiled {
        image: Arc<Image>,
        declared: Vec<(String, String)>,
        loading: Mutex<()>,
    },
    Prebuilt,
}

impl Code {
    pub(super) fn compiled(
        stream: &Stream,
        image: Arc<Image>,
        declared: Vec<(String, String)>,
        checked: bool,
    ) -> Arc<Self> {
        Self::new(
            stream,
            Origin::Compiled { image, declared, loading: Mutex::default() },
            checked,
            OnceLock::new(),
        )
    }

    pub(super) fn prebuilt(stream: &Stream, library: Loaded) -> Arc<Self> {
        Self::new(stream, Origin::Prebuilt, false, library.into())
    }

    fn new(stream: &Stream, origin: Origin, checked: bool, library: OnceLock<Loaded>) -> Arc<Self> {
        Arc::new(Self {
            origin,
            checked,
            device: stream.device_id(),
            library,
            constants: Mutex::default(),
            has_constants: false.into(),
        })
    }

    #[inline]
    pub(super) fn is_on_device_of(&self, stream: &Stream) -> bool {
        self.device == stream.device_id()
    }

    /// # Safety
    /// The code's initialisers are sound to run. `stream` is on its device.
    #[inline]
    pub(super) unsafe fn library(&self, stream: &Stream) -> Result<&Loaded> {
        if let (None, Origin::Compiled { image, loading, .. }) = (self.library.get(), &self.origin) {
            let _loading = loading.lock();
            if self.library.get().is_none() {
                // SAFETY: the backend's own compiler built the image, and the caller promises the rest.
                _ = self.library.set(unsafe { LoadedCode::load(stream, &image.bytes)? });
            }
        }
        Ok(self.library.wait())
    }

    /// The symbol and the description of something that the program declared.
    fn declaration(&self, subject: Subject<'_>) -> Result<Option<(&str, &str)>> {
        let Origin::Compiled { image, declared, .. } = &self.origin else { return Ok(None) };
        match declared.iter().zip(&image.names).find(|((name, _), _)| name == subject.name) {
            Some(((_, description), symbol)) => Ok(Some((symbol, description))),
            None => {
                let names: Vec<_> = declared.iter().map(|(name, _)| name).collect();
                Err(subject.error(format!("is not among the names that the program declares: {names:?}")))
            }
        }
    }

    /// What `subject` is called in the library.
    pub(super) fn symbol<'a>(&'a self, subject: Subject<'a>) -> Result<&'a str> {
        Ok(self.declaration(subject)?.map_or(subject.name, |(symbol, _)| symbol))
    }

    pub(super) fn check_kernel(&self, subject: Subject<'_>, parameters: &[Parameter]) -> Result<()> {
        match self.declaration(subject)? {
            Some((_, description)) => subject.check_types(parameters, description)?,
            None if self.library.wait().kernel(subject.name)?.is_none() => {
                return Err(subject.error("is not in the module"));
            }
            None => {}
        }
        parameters.iter().try_for_each(|parameter| self.check_header(subject, parameter))
    }

    pub(super) fn check_constant(&self, subject: Subject<'_>, value: &Parameter) -> Result<()> {
        let given = spelled(&value.layout.root);
        let mismatch = match self.declaration(subject)? {
            Some((_, description)) => {
                let actual = description.strip_prefix("variable;").unwrap_or("function");
                (!spelling::accepts(actual, &given))
                    .then(|| format!("is a {actual}, but was given a {given}"))
            }
            None => match self.library.wait().variable(subject.name)? {
                None => Some("is not in the module".into()),
                Some(variable) => (variable.bytes() != value.value_size).then(|| {
                    format!("has {} bytes, but was given a {given} of {}", variable.bytes(), value.value_size)
                }),
            },
        };
        mismatch.map_or(Ok(()), |reason| Err(subject.error(reason)))?;
        self.check_header(subject, value)
    }

    /// Types of the same name can differ in layout, so the code's header must have held this very layout.
    /// Code without our header can still take flat arrays and plain structs.
    fn check_header(&self, subject: Subject<'_>, parameter: &Parameter) -> Result<()> {
        let has = |marker: &str| match &self.origin {
            Origin::Compiled { image, .. } => {
                Ok(memchr::memmem::find(&image.bytes, marker.as_bytes()).is_some())
            }
            Origin::Prebuilt => self.library.wait().variable(marker).map(|variable| variable.is_some()),
        };
        let needs_marker = match parameter.passing {
            _ if matches!(parameter.layout.root.kind, Kind::Leaf(_)) => false,
            Passing::Flat | Passing::FlatMut => false,
            Passing::Value => has(HEADER_MARKER)?,
            Passing::Array | Passing::ArrayMut | Passing::Texture => true,
        };
        if needs_marker && !has(&layout_marker(&parameter.layout.root))? {
            let name = &parameter.layout.name;
            return Err(subject.error(format!(
                "was not built with a header that matches {name} as it is now: \
                 write the header again and rebuild"
            )));
        }
        Ok(())
    }

    pub(super) fn set_constant(&self, symbol: &str, bytes: Vec<u8>) {
        let mut constants = self.constants.lock();
        constants.insert(symbol.into(), bytes);
        self.has_constants.store(true, Ordering::Release);
    }

    /// An upload counts as writing the library, and a launch as reading it, so no running kernel
    /// sees a constant change.
    #[inline]
    pub(super) fn upload_constants(&self, stream: &Stream, library: &Loaded) -> Result<()> {
        if !self.has_constants.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut constants = self.constants.lock();
        for (symbol, bytes) in constants.iter() {
            let variable = library.variable(symbol)?.filter(|variable| variable.bytes() == bytes.len());
            let variable =
                variable.ok_or_else(|| Subject::constant(symbol).error("is not in the loaded module"))?;
            let mut buffer = Buffer::take(stream, bytes.len())?;
            buffer.bytes()?.copy_from_slice(bytes);
            stream.submit(&[Command::copy(buffer.span(), variable)?])?;
        }
        constants.clear();
        self.has_constants.store(false, Ordering::Release);
        Ok(())
    }
}
