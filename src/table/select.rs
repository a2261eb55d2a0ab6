//! Leaves rows out of a table, by marking them and without copying the others.

use super::unpack::{Packed, Picked};
use super::{Batch, Chunk, Origin, Pass, Schema, Table};
use crate::diagnostic::Result;
use crate::numeric::vector::uniform;

impl Table {
    /// The rows whose verdict `judge` leaves true, without any derived columns. `merge` is given what it
    /// counted on the way, in row order.
    pub fn retain<Scratch: Default + Send, Counts: Default + Send>(
        &self,
        judge: impl Fn(&mut Counts, &mut Scratch, &Batch, &mut [bool]) -> Result<()> + Sync,
        mut merge: impl FnMut(Counts) + Send,
    ) -> Result<Self> {
        let mut chunks = Vec::with_capacity(self.chunks.len());
        let mut waiting = Vec::new();
        let mut rows = Vec::new();
        let add = |(counts, verdicts): &mut (Counts, Vec<bool>), scratch: &mut Scratch, batch: &Batch| {
            let start = verdicts.len();
            verdicts.resize(start + batch.rows(), true);
            judge(counts, scratch, batch, &mut verdicts[start..])
        };
        self.fold(Pass::named("selecting rows"), Default::default, add, |(counts, verdicts)| {
            merge(counts);
            waiting.extend(verdicts);
            let mut used = 0;
            while let Some(chunk) = self.chunks.get(chunks.len()).filter(|chunk| used + chunk.kept <= waiting.len()) {
                let verdicts = &waiting[used..used + chunk.kept];
                let is_whole = !verdicts.contains(&false);
                chunks.push(if is_whole { chunk.clone() } else { chunk.keeping(&mut rows, verdicts.iter().copied()) });
                used += chunk.kept;
            }
            waiting.drain(..used);
            Ok(())
        })?;
        Ok(self.with_chunks(self.runtime.clone(), chunks))
    }

    /// About one row in `parts`, chosen by its place alone, without any derived columns. They are copied, as passes
    /// over rows that lie apart wait for memory.
    pub fn thinned(&self, parts: f64) -> Result<Self> {
        let mut rows = Vec::new();
        let thin = |(chunk, &end): (&Chunk, &usize)| {
            chunk.keeping(&mut rows, (end - chunk.kept..end).map(|row| uniform(row as f64 + 1.0) * parts < 1.0))
        };
        let chunks = self.chunks.iter().zip(&*self.ends).map(thin).collect();
        self.with_chunks(self.runtime.clone(), chunks).rewritten(self.schema.clone(), |_| {})
    }
}

impl Chunk {
    /// This chunk, which must have all its rows, without those on the sorted `lines`.
    pub fn without_lines(&self, schema: &Schema, lines: &[u64]) -> Result<Self> {
        let mut buffer = Vec::new();
        let packed = Packed { shape: &self.shape, bytes: self.data.load(&mut buffer)? };
        let mut origins = vec![0.0; self.shape.rows];
        packed.unpack(schema, schema.columns.len(), &Picked::Run(0..self.shape.rows), &mut origins);
        let verdicts = origins.iter().map(|&origin| lines.binary_search(&Origin::from_value(origin).line()).is_err());
        Ok(self.keeping(&mut Vec::new(), verdicts))
    }

    /// Only those of its kept rows whose verdict is true. `rows` is scratch space.
    fn keeping(&self, rows: &mut Vec<u32>, verdicts: impl Iterator<Item = bool>) -> Self {
        self.kept_rows(rows);
        let mut kept = 0;
        for (place, verdict) in verdicts.enumerate() {
            rows[kept] = rows[place];
            kept += usize::from(verdict);
        }
        let mut keep = vec![0; self.shape.rows.div_ceil(64)];
        rows[..kept].iter().for_each(|&row| keep[row as usize / 64] |= 1 << (row % 64));
        Self { keep: (kept < self.shape.rows).then(|| keep.into()), kept, ..self.clone() }
    }
}
