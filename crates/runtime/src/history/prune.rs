//! Forgets old runs.

use std::collections::HashSet;

use jiff::Timestamp;

use super::History;
use crate::Result;

const MARKER: &str = r#"{"$shared":""#;
const DIGEST_LENGTH: usize = 32;

fn shared_in(json: &str) -> impl Iterator<Item = String> {
    json.split(MARKER).skip(1).filter_map(|rest| rest.get(..DIGEST_LENGTH)).map(str::to_owned)
}

impl History {
    /// A run goes with its children, once all have ended before that time and no rerun of theirs is under way.
    /// Gives the number of runs.
    pub fn prune(&self, before: Timestamp) -> Result<usize> {
        let before = pipeshed_expr::timestamp_text(before);
        if self.sql.one("SELECT 1 FROM runs WHERE updated < ?1 LIMIT 1", &[&before])?.is_none() {
            return Ok(0);
        }
        self.sql.transaction(|| {
            // Or a run could count on a value that is about to go.
            self.sql.batch(self.sql.pick("", "LOCK TABLE shared_values IN EXCLUSIVE MODE"))?;
            let kept = "SELECT root FROM runs WHERE updated >= ?1 OR owner IS NOT NULL OR group_id IN (SELECT group_id FROM runs WHERE owner IS NOT NULL)";
            let old = format!("DELETE FROM runs WHERE root IN (SELECT root FROM runs EXCEPT {kept}) RETURNING 1");
            let count = self.sql.all(&old, &[&before])?.len();
            if count > 0 { self.remove_unused().map(|()| count) } else { Ok(0) }
        })
    }

    fn remove_unused(&self) -> Result<()> {
        let (sql, mut found, mut used) = (&self.sql, HashSet::new(), HashSet::new());
        sql.batch(
            "DELETE FROM journal WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.number = journal.run);
             DELETE FROM cancellations WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.run_id = cancellations.run_id)",
        )?;
        found.extend(sql.all("SELECT DISTINCT definitions FROM runs", &[])?.iter().map(|row| row.text(0).to_owned()));
        let sharing = format!("SELECT facts FROM journal WHERE {}(facts, ?1) > 0", sql.pick("instr", "strpos"));
        sql.each(&sharing, &[&MARKER], |row| {
            found.extend(shared_in(row.text(0)));
            Ok(())
        })?;
        let mut waiting = Vec::from_iter(found);
        while let Some(digest) = waiting.pop() {
            if used.insert(digest.clone()) {
                let value = sql.one("SELECT value FROM shared_values WHERE digest = ?1", &[&digest])?;
                waiting.extend(value.iter().flat_map(|row| shared_in(row.text(0))));
            }
        }
        let unused = format!("SELECT digest FROM shared_values EXCEPT SELECT * FROM {} AS used", sql.items_of(1));
        sql.execute(&format!("DELETE FROM shared_values WHERE digest IN ({unused})"), &[&serde_json::to_string(&used)?])
    }
}
