//! HDFS, through `hdfs-native` on a small runtime of our own.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::pin::pin;
use std::sync::{Arc, LazyLock, mpsc};
use std::task::Poll;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures::StreamExt;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use super::{FileReader, FileStatus, FileSystem, FileWriter, Storage, check_range, path};
use crate::{AtPath, Result};

/// Packets of about 64 KB are handed over so many at a time, since waking the reader for each costs more than its copy.
const BUNDLE_PACKETS: usize = 16;
const READ_AHEAD_BUNDLES: usize = 6;
/// The first request past a stream's likely end. Each further one is twice as long.
const OVERRUN_BYTES: u64 = 64 << 10;
/// Each takes a connection to a DataNode.
const RANGES_AT_ONCE: usize = 8;
const READ_ATTEMPTS: usize = 3;
const CLOSE_PAUSE: Duration = Duration::from_millis(5);

// Static, because dropping a runtime from inside another one panics.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).thread_name("hdfs").enable_all().build());

fn runtime() -> io::Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

/// Waits on a channel, since `block_on` may not be called from inside the caller's own runtime.
fn wait<T: Send + 'static>(work: impl Future<Output = Result<T, HdfsError>> + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime()?.spawn(async move { sender.send(work.await).is_ok() });
    receiver.recv().map_err(|_| client_stopped())?.map_err(to_io)
}

fn client_stopped() -> io::Error {
    io::Error::other("the HDFS client stopped")
}

fn to_io(error: HdfsError) -> io::Error {
    let kind = match &error {
        HdfsError::FileNotFound(_) => return io::Error::new(ErrorKind::NotFound, "No such file or directory"),
        HdfsError::AlreadyExists(_) => ErrorKind::AlreadyExists,
        HdfsError::PermissionDenied(_) => ErrorKind::PermissionDenied,
        HdfsError::RPCError(class, _) if class.ends_with("PathIsNotEmptyDirectoryException") => {
            ErrorKind::DirectoryNotEmpty
        }
        HdfsError::RPCError(class, _) if class.ends_with("ParentNotDirectoryException") => ErrorKind::NotADirectory,
        HdfsError::RPCError(_, message) if message.contains("minReplication nodes") => {
            return io::Error::new(ErrorKind::StorageFull, "HDFS is full, or no DataNode is up");
        }
        _ => ErrorKind::Other,
    };
    // The lines after the first are the server's Java stack.
    io::Error::new(kind, error.to_string().lines().next().unwrap_or_default())
}

pub(super) struct Hdfs {
    root: String,
    client: Client,
}

impl Hdfs {
    pub(super) fn new(root: &str, properties: &BTreeMap<String, String>) -> io::Result<Self> {
        // Hadoop takes a name that is not a configured name service for a host at the default port.
        let name = root.strip_prefix("hdfs://").filter(|name| !name.contains(':'));
        let is_host = name.is_some_and(|name| !properties.contains_key(&format!("dfs.ha.namenodes.{name}")));
        let mut builder = ClientBuilder::new()
            .with_url(if is_host { format!("{root}:8020") } else { root.to_string() })
            .with_config(properties)
            .with_io_runtime(runtime()?.handle().clone());
        if let Some(user) = properties.get(Storage::USER_PROPERTY) {
            builder = builder.with_user(user);
        }
        Ok(Self { root: root.to_string(), client: wait(async move { builder.build() })? })
    }

    /// Owned copies of the client and of the path without its root, for a future to take along.
    fn target(&self, path: &str) -> (Client, String) {
        (self.client.clone(), path::split_root(path).1.to_string())
    }

    fn describe(&self, status: hdfs_native::client::FileStatus) -> FileStatus {
        FileStatus {
            path: format!("{}{}", self.root, status.path),
            len: status.length as u64,
            is_dir: status.isdir,
            modified_ms: status.modification_time,
            permission: u32::from(status.permission) & 0o7777,
        }
    }
}

impl FileSystem for Hdfs {
    fn status(&self, path: &str) -> io::Result<FileStatus> {
        let (client, path) = self.target(path);
        Ok(self.describe(wait(async move { client.get_file_info(&path).await })?))
    }

    fn list(&self, directory: &str) -> io::Result<Vec<FileStatus>> {
        let (client, directory) = self.target(directory);
        let entries = wait(async move { client.list_status(&directory, false).await })?;
        Ok(entries.into_iter().map(|entry| self.describe(entry)).collect())
    }

    fn open(&self, path: &str) -> io::Result<Arc<dyn FileReader>> {
        let (client, name) = self.target(path);
        let path = path.to_string();
        let open = async move { Ok(Reader { file: Arc::new(client.read(&name).await?), client, path }) };
        Ok(Arc::new(wait(open)?))
    }

    fn create(&self, path: &str, overwrite: bool) -> io::Result<Box<dyn FileWriter>> {
        let (client, name) = self.target(path);
        let file = wait(async move { client.create(&name, WriteOptions::default().overwrite(overwrite)).await })?;
        Ok(Box::new(Writer { path: path.to_string(), file: Some(file) }))
    }

    fn make_dirs(&self, path: &str) -> io::Result<()> {
        let (client, path) = self.target(path);
        wait(async move { client.mkdirs(&path, 0o777, true).await })
    }

    fn rename(&self, from: &str, to: &str, overwrite: bool) -> io::Result<()> {
        let ((client, from), (_, to)) = (self.target(from), self.target(to));
        wait(async move { client.rename(&from, &to, overwrite).await })
    }

    fn delete(&self, path: &str, recursive: bool) -> io::Result<bool> {
        let (client, path) = self.target(path);
        wait(async move { client.delete(&path, recursive).await })
    }

    fn set_permission(&self, path: &str, permission: u32) -> io::Result<()> {
        let (client, path) = self.target(path);
        wait(async move { client.set_permission(&path, permission).await })
    }
}

#[derive(Clone)]
struct Reader {
    path: String,
    client: Client,
    file: Arc<hdfs_native::file::FileReader>,
}

type Bundle = Result<(Vec<Bytes>, tokio::sync::OwnedSemaphorePermit), HdfsError>;

struct Packets {
    bundles: mpsc::Receiver<Bundle>,
    current: std::vec::IntoIter<Bytes>,
}

impl Packets {
    fn new(bundles: mpsc::Receiver<Bundle>) -> Self {
        Self { bundles, current: Vec::new().into_iter() }
    }

    fn receive(&mut self) -> io::Result<Bytes> {
        loop {
            if let Some(packet) = self.current.next() {
                return Ok(packet);
            }
            self.current = self.bundles.recv().map_err(|_| client_stopped())?.map_err(to_io)?.0.into_iter();
        }
    }
}

impl Reader {
    /// Fetches `start..end` in the background, until the receiver is dropped.
    fn fetch(&self, start: u64, end: u64) -> io::Result<Packets> {
        let (sender, receiver) = mpsc::channel();
        let reader = self.clone();
        runtime()?.spawn(async move {
            if let Err(error) = reader.send_packets(start as usize, end as usize, &sender).await {
                sender.send(Err(error)).ok();
            }
        });
        Ok(Packets::new(receiver))
    }

    async fn send_packets(mut self, mut start: usize, end: usize, to: &mpsc::Sender<Bundle>) -> Result<(), HdfsError> {
        let room = Arc::new(Semaphore::new(READ_AHEAD_BUNDLES));
        let (mut attempts, mut bundle) = (1, Vec::new());
        loop {
            if end > self.file.file_length() {
                return Err(HdfsError::OperationFailed("the file shrank while it was read".into()));
            }
            let mut packets = Box::pin(self.file.read_range_stream(start, end - start));
            let error = loop {
                let bytes = match packets.next().await {
                    Some(Ok(bytes)) => bytes,
                    Some(Err(error)) => break error,
                    None => return Ok(()),
                };
                start += bytes.len();
                bundle.push(bytes);
                if bundle.len() == BUNDLE_PACKETS || start >= end {
                    let Ok(permit) = room.clone().acquire_owned().await else { return Ok(()) };
                    if to.send(Ok((std::mem::take(&mut bundle), permit))).is_err() {
                        return Ok(());
                    }
                }
            };
            if attempts == READ_ATTEMPTS {
                return Err(error);
            }
            // A reader never asks a failed DataNode again, nor for fresh block locations; a new one does.
            attempts += 1;
            self.file = Arc::new(self.client.read(path::split_root(&self.path).1).await?);
        }
    }
}

impl FileReader for Reader {
    fn len(&self) -> u64 {
        self.file.file_length() as u64
    }

    fn read_at(&self, offset: u64, len: usize) -> Result<Bytes> {
        Ok(self
            .read_ranges(std::slice::from_ref(&(offset..offset.saturating_add(len as u64))))?
            .pop()
            .unwrap_or_default())
    }

    fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let mut contents = Vec::with_capacity(ranges.len());
        for ranges in ranges.chunks(RANGES_AT_ONCE) {
            let start = |range: &Range<u64>| {
                let len = range.end.saturating_sub(range.start) as usize;
                check_range(&self.path, self.len(), range.start, len)?;
                Ok((len, (len > 0).then(|| self.fetch(range.start, range.end)).transpose().at(&self.path)?))
            };
            for (len, mut packets) in ranges.iter().map(start).collect::<Result<Vec<_>>>()? {
                let mut bytes = Vec::with_capacity(len);
                while let Some(packets) = packets.as_mut().filter(|_| bytes.len() < len) {
                    bytes.extend_from_slice(&packets.receive().at(&self.path)?);
                }
                contents.push(bytes.into());
            }
        }
        Ok(contents)
    }

    fn stream(self: Arc<Self>, start: u64, likely_end: u64) -> Box<dyn Read + Send> {
        Box::new(Stream {
            reader: self,
            position: start,
            requested_end: start,
            likely_end,
            overrun: OVERRUN_BYTES,
            packets: Packets::new(mpsc::channel().1),
            packet: Bytes::new(),
        })
    }
}

struct Stream {
    reader: Arc<Reader>,
    position: u64,
    requested_end: u64,
    likely_end: u64,
    overrun: u64,
    packets: Packets,
    packet: Bytes,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.reader.len() || buffer.is_empty() {
            return Ok(0);
        }
        if self.position >= self.requested_end {
            if self.position >= self.likely_end {
                self.likely_end = self.position.saturating_add(self.overrun);
                self.overrun = self.overrun.saturating_mul(2);
            }
            self.requested_end = self.likely_end.min(self.reader.len());
            self.packets = self.reader.fetch(self.position, self.requested_end)?;
        }
        while self.packet.is_empty() {
            self.packet = self.packets.receive()?;
        }
        let count = self.packet.len().min(buffer.len());
        self.packet.copy_to_slice(&mut buffer[..count]);
        self.position += count as u64;
        Ok(count)
    }
}

struct Writer {
    path: String,
    /// Lent to the runtime during a write, and gone after a failed one.
    file: Option<hdfs_native::file::FileWriter>,
}

impl Writer {
    fn take(&mut self) -> io::Result<hdfs_native::file::FileWriter> {
        self.file.take().ok_or_else(|| io::Error::other("an earlier write failed"))
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut file, owned) = (self.take()?, Bytes::copy_from_slice(bytes));
        self.file = Some(wait(async move { file.write_bytes(owned).await.map(|_| file) })?);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Writer {
    fn close(mut self: Box<Self>) -> Result<()> {
        self.take().and_then(|mut file| wait(async move { unhurried(file.close()).await })).at(&self.path)
    }
}

/// Pauses before each step of closing a file. If the client's word reaches the NameNode before the DataNode's report of
/// the last block, `hdfs-native` sleeps for half a second.
async fn unhurried<T>(closing: impl Future<Output = T>) -> T {
    let mut closing = pin!(closing);
    loop {
        let mut is_woken = false;
        let step = std::future::poll_fn(|cx| match std::mem::replace(&mut is_woken, true) {
            false => closing.as_mut().poll(cx).map(Some),
            true => Poll::Ready(None),
        });
        match step.await {
            Some(closed) => return closed,
            None => tokio::time::sleep(CLOSE_PAUSE).await,
        }
    }
}
