//! The files of a selection, how large they are once decoded, and what they claim about buckets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use dovetail_catalog::{ColumnStatistics, Partition, Table};
use dovetail_job::plan::{BucketSlot, FilePiece, Layout, Piece};
use dovetail_storage::{Bucketing, Codec, FileRange, FileStatus, Format, SerDe, TextFormat, bucket_of_file, path};

use super::selection::Share;
use super::{Inputs, Part, TableSelection, pruning};
use crate::{Result, parallel};

/// Listing a folder of HDFS is mostly waiting.
const LISTING_THREADS: usize = 8;

pub struct TableFiles {
    pub selection: TableSelection,
    /// One for each file that is not empty.
    pub parts: Vec<Part>,
    /// The same files, as they were when listed.
    pub listing: Vec<FileStatus>,
    pub partitions: usize,
    pub rows: f64,
    /// The decoded bytes of a value of each data column.
    pub widths: Vec<f64>,
    /// For a bucketed table: its buckets, or why they cannot be used.
    pub buckets: Option<Result<TableBuckets, String>>,
    pub(super) statistics: OnceLock<Result<Vec<ColumnStatistics>>>,
}

#[derive(Clone, Debug)]
pub struct TableBuckets {
    /// Sorted only as far as every partition is.
    pub bucketing: Bucketing,
    /// An old partition may have another number of buckets.
    pub counts: BTreeSet<u32>,
}

impl TableFiles {
    pub fn table(&self) -> &Table {
        &self.selection.table
    }

    pub fn weight(&self) -> f64 {
        self.parts.iter().map(|part| part.weight).sum()
    }

    /// What scanning the files once more costs, whichever columns are read, in bytes of plain text.
    pub fn cost_of_another_scan(&self, inputs: &Inputs) -> f64 {
        self.parts.iter().map(|part| part.weight * slowness(&part.piece, inputs)).sum()
    }

    pub(super) fn list(selection: TableSelection, inputs: &Inputs) -> Result<Self> {
        let (table, partitions) = (&selection.table, selection.partitions(inputs)?);
        let threads = if path::is_local(&table.descriptor.location) { inputs.threads } else { LISTING_THREADS };
        let folders = parallel::map(&partitions, threads, |partition| {
            crate::interrupt::check()?;
            let mut files = inputs.storage.data_files(&partition.descriptor.location)?;
            pruning::prune(&mut files, &selection, partition, inputs)?;
            files.retain(|file| file.len > 0);
            Ok(files)
        })?;

        let mut pieces = Vec::new();
        for (partition, files) in partitions.iter().zip(&folders) {
            let descriptor = &partition.descriptor;
            let layout =
                inputs.layout_number(Layout { format: table.format(descriptor)?, columns: descriptor.columns.clone() });
            pieces.extend(files.iter().map(|file| FilePiece {
                range: FileRange::whole(file),
                layout,
                partition: selection.values(partition, inputs),
                bucket: bucket_of_file(&file.path).map(|index| BucketSlot { index, count: descriptor.buckets }),
            }));
        }
        keep_share(&mut pieces, selection.share);
        let filled =
            partitions.iter().zip(&folders).filter(|(_, files)| !files.is_empty()).map(|(partition, _)| partition);
        let buckets = table.bucketing(&table.descriptor).map(|bucketing| buckets(table, bucketing, filled, &pieces));
        let (parts, column_bytes) = weigh(pieces, table.descriptor.columns.len(), inputs)?;
        let rows: f64 = parts.iter().map(|part| part.rows).sum();
        let widths = column_bytes.into_iter().map(|bytes| bytes / rows.max(1.0)).collect();
        let (listing, partitions) = (folders.concat(), partitions.len());
        Ok(Self { selection, parts, listing, partitions, rows, widths, buckets, statistics: OnceLock::new() })
    }
}

/// How long it takes to pass over a file's unwanted columns and rows, beside plain delimited text.
fn slowness(piece: &Piece, inputs: &Inputs) -> f64 {
    let Piece::File(file) = piece else { return 0.0 };
    let is_compressed = matches!(Codec::of_file(&file.range.path), Ok(Some(_)));
    match &inputs.layout(file.layout).format {
        Format::Parquet(_) | Format::Orc(_) => 0.0,
        Format::Text(TextFormat { serde: SerDe::Delimited(_), .. }) if !is_compressed => 1.0,
        Format::Text(_) => 8.0,
        Format::SequenceFile(_) | Format::Avro(_) => 3.0,
    }
}

/// A sample by size is the leading bytes of the input.
fn keep_share(pieces: &mut Vec<FilePiece>, share: Option<Share>) {
    let total: u64 = pieces.iter().map(|piece| piece.range.len()).sum();
    let mut left = match share {
        Some(Share::Percent(percent)) => (total as f64 * percent / 100.0).ceil() as u64,
        Some(Share::Bytes(bytes)) => bytes,
        _ => return,
    };
    pieces.retain_mut(|piece| {
        piece.range.end = piece.range.end.min(left);
        left -= piece.range.end;
        !piece.range.is_empty()
    });
}

fn buckets<'a>(
    table: &Table,
    mut bucketing: Bucketing,
    partitions: impl Iterator<Item = &'a Partition>,
    pieces: &[FilePiece],
) -> Result<TableBuckets, String> {
    let mut counts = BTreeSet::new();
    for Partition { descriptor, values, .. } in partitions {
        let is_same = |column: usize| {
            descriptor.columns.get(column).map(|own| &own.ty) == Some(&table.descriptor.columns[column].ty)
        };
        let own = table
            .bucketing(descriptor)
            .filter(|own| own.columns == bucketing.columns && own.columns.iter().copied().all(is_same));
        let own = own
            .ok_or_else(|| format!("its partition {} is not bucketed as the table is", table.partition_name(values)))?;
        let agreed =
            bucketing.sort.iter().zip(&own.sort).take_while(|(ours, own)| ours == own && is_same(own.column)).count();
        bucketing.sort.truncate(agreed);
        counts.insert(own.count);
    }
    if let Some(stray) = pieces.iter().find(|piece| piece.bucket.is_none_or(|bucket| bucket.index >= bucket.count)) {
        return Err(format!("the name of {} is not that of a bucket", stray.range.path));
    }
    if counts.is_empty() {
        counts.insert(bucketing.count);
    }
    Ok(TableBuckets { bucketing, counts })
}

/// Takes the largest file of each kind for all of them. Also gives the decoded bytes of each column.
fn weigh(pieces: Vec<FilePiece>, columns: usize, inputs: &Inputs) -> Result<(Vec<Part>, Vec<f64>)> {
    let kind =
        |piece: &FilePiece| (piece.layout, Codec::of_file(&piece.range.path).ok().flatten().map(Codec::extension));
    let mut largest = BTreeMap::new();
    for piece in &pieces {
        let known = largest.entry(kind(piece)).or_insert(piece);
        if piece.range.file_len > known.range.file_len {
            *known = piece;
        }
    }
    let mut estimates = BTreeMap::new();
    for (kind, piece) in largest {
        let (layout, range) =
            (inputs.layout(piece.layout), FileRange { end: piece.range.file_len, ..piece.range.clone() });
        estimates.insert(kind, (layout.format.estimate(inputs.storage, &range, &layout.columns)?, range.len() as f64));
    }
    let mut column_bytes = vec![0.0; columns];
    let part = |piece: FilePiece| {
        let (estimate, measured) = &estimates[&kind(&piece)];
        let (bytes, share) = (piece.range.len() as f64, piece.range.len() as f64 / measured);
        column_bytes.iter_mut().zip(&estimate.column_bytes).for_each(|(total, own)| *total += own * share);
        // Plain text decodes to somewhat more than its own size.
        let decoded = estimate.column_bytes.iter().sum::<f64>() * share;
        Part { rows: (estimate.rows * share).max(1.0), weight: bytes.max(decoded * 0.6), piece: Piece::File(piece) }
    };
    let parts = pieces.into_iter().map(part).collect();
    Ok((parts, column_bytes))
}
