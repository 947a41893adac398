//! The ledger's format, and the way from each older version to this one.

use rusqlite::Connection;

use super::LedgerError;

/// Step `n` takes a ledger from version `n` to `n + 1`. A released step is never edited.
const STEPS: &[&str] = &[include_str!("schema.sql")];

/// Brings the ledger up to date, one whole step at a time.
pub(super) fn migrate(connection: &mut Connection) -> Result<(), LedgerError> {
    apply(connection, STEPS)
}

/// Fails unless the ledger is up to date.
pub(super) fn check(connection: &Connection) -> Result<(), LedgerError> {
    match version(connection, STEPS)? {
        found if found < STEPS.len() => Err(LedgerError::Older(found)),
        _ => Ok(()),
    }
}

fn apply(connection: &mut Connection, steps: &[&str]) -> Result<(), LedgerError> {
    for (step, next) in steps.iter().zip(1..).skip(version(connection, steps)?) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "user_version", next)?;
        transaction.commit()?;
    }
    Ok(())
}

fn version(connection: &Connection, steps: &[&str]) -> Result<usize, LedgerError> {
    let found = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
    let found = found as usize;
    if found > steps.len() { Err(LedgerError::Newer(found)) } else { Ok(found) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_applied_whole_or_not_at_all_and_a_newer_ledger_is_refused() {
        let mut db = Connection::open_in_memory().unwrap();
        let first = "CREATE TABLE t (a); INSERT INTO t VALUES (7);";
        assert!(apply(&mut db, &[first, "ALTER TABLE t ADD b; nonsense"]).is_err());
        apply(&mut db, &[first, "ALTER TABLE t ADD b DEFAULT 1"]).unwrap();
        let sum: i64 = db.query_row("SELECT sum(a + b) FROM t", [], |row| row.get(0)).unwrap();
        assert_eq!(sum, 8);
        assert!(matches!(apply(&mut db, &[first]), Err(LedgerError::Newer(2))));
    }
}
