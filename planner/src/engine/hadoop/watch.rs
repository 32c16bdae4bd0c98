//! Follows one submitted job to its end, and ends it early if the user or a task's failure calls for that.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::client::{Client, Heard};
use super::client_log::{ClientLog, Event, FOREIGN_PROGRAM};
use super::failures::Failures;
use super::folder::JobFolder;
use super::progress::Progress;
use super::properties;
use super::scratch::running_marker;
use crate::engine::Context;
use crate::error::{Error, Result};

const STOP_POLL: Duration = Duration::from_millis(50);
const FAILURE_POLL: Duration = Duration::from_millis(500);

pub struct Watch<'a> {
    pub cx: &'a Context<'a>,
    pub folder: &'a JobFolder<'a>,
    /// The statement's folder.
    pub run: &'a str,
    pub progress: &'a Progress<'a>,
    pub stop: &'a AtomicBool,
}

pub fn kill(cx: &Context, job_id: &str) {
    if let Err(error) = Client::kill_job(job_id, &properties::as_options(&properties::users(cx.settings))) {
        log::warn!("{error}");
    }
}

impl Watch<'_> {
    fn is_stopped(&self) -> bool {
        self.stop.load(Relaxed) || crate::interrupt::check().is_err()
    }

    /// When this returns, with an error too, the job is no longer running.
    pub fn follow(&self, client: &Client, failures: &mut Failures) -> Result<ClientLog> {
        let mut log = ClientLog::default();
        let followed = self.listen(client, &mut log, failures);
        client.stop();
        // The job may have got its id just now.
        while let Heard::Line(line) = client.listen(FAILURE_POLL) {
            log.read(&line);
        }
        if let Some(id) = &log.job_id {
            let was_refused = followed.as_ref().is_ok_and(|&has_ended| has_ended) && log.tracking_url.is_none();
            if !was_refused && log.final_state.is_none() && !self.folder.has_succeeded().unwrap_or(false) {
                kill(self.cx, id);
            }
            self.folder.storage.delete(&running_marker(self.run, id))?;
        }
        followed?;
        failures.refresh()?;
        Ok(log)
    }

    /// Whether the job that has ended has succeeded, or else why not.
    pub fn verdict(&self, log: &ClientLog, failures: &Failures) -> Result<()> {
        if self.folder.has_succeeded()? {
            self.progress.succeeded(&log.counters);
            return Ok(());
        } else if self.is_stopped() {
            return Err(Error::Interrupted);
        }
        let title = self.progress.title;
        let job = log.application().map_or(title.to_owned(), |application| format!("{title} ({application})"));
        Err(match failures.fatal(log) {
            Some(failure) => failures.explain(failure, &job).into(),
            None => {
                let logs = log.tracking_url.as_ref().map_or(String::new(), |url| format!("\n  its logs are at {url}"));
                Error::User(format!("{job} failed: {}{logs}", log.cause()))
            }
        })
    }

    /// Gives whether the client has ended by itself.
    fn listen(&self, client: &Client, log: &mut ClientLog, failures: &mut Failures) -> Result<bool> {
        let (mut refreshed, mut is_waiting) = (Instant::now(), false);
        while !self.is_stopped() {
            let event = match client.listen(STOP_POLL) {
                Heard::Line(line) => log.read(&line),
                Heard::Nothing => None,
                Heard::End => Some(Event::Ended),
            };
            if refreshed.elapsed() > FAILURE_POLL || matches!(event, Some(Event::AttemptFailed { .. })) {
                // A NameNode that is failing over is no reason to give up a running job.
                failures.refresh().unwrap_or_else(|error| log::debug!("cannot look for failures: {error}"));
                refreshed = Instant::now();
                if failures.hopeless().is_some() {
                    return Ok(false);
                }
            }
            match event {
                Some(Event::Named(id)) => self.folder.storage.write(&running_marker(self.run, &id), &[])?,
                Some(Event::Submitted) => {
                    self.progress.submitted(log.map_tasks, log.tracking_url.as_deref().unwrap_or_default())
                }
                Some(Event::Progress { map, reduce }) => self.progress.advance(map, reduce),
                Some(Event::AttemptFailed { cause, .. }) if cause == FOREIGN_PROGRAM => return Ok(false),
                Some(Event::AttemptFailed { attempt, cause }) => {
                    let cause = failures.of_attempt(&attempt).map_or(cause, |failure| failure.error.to_string());
                    self.progress.say(&format!("{attempt} failed, and Hadoop tries again: {cause}"));
                }
                Some(Event::Waiting(address)) if !is_waiting => {
                    is_waiting = true;
                    self.progress.say(&format!("waiting for {address}, which does not answer"));
                }
                Some(Event::Ended) => return Ok(true),
                Some(Event::Waiting(_)) | None => {}
            }
        }
        Ok(false)
    }
}
