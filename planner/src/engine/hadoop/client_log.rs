//! What Hadoop's client prints, read line by line.

use dovetail_job::streaming::FOREIGN_JOB_STATUS;

/// How Streaming, a failed `main` and the JVM itself begin to complain.
const COMPLAINTS: [&str; 3] = ["ERROR streaming.StreamJob: ", "Exception in thread \"main\" ", "Error: "];
/// Such a task cannot read where to leave its message, so only its exit status tells.
pub const FOREIGN_PROGRAM: &str = "dovetail-mapper or dovetail-reducer is of another release than dovetail";

#[derive(Debug, PartialEq)]
pub enum Event {
    /// The job has an id, and is about to be submitted.
    Named(String),
    Submitted,
    /// In per cent.
    Progress {
        map: u64,
        reduce: u64,
    },
    AttemptFailed {
        attempt: String,
        cause: String,
    },
    /// The client cannot reach this address, and keeps trying.
    Waiting(String),
    /// The client has said all that it has to say.
    Ended,
}

#[derive(Debug, Default)]
pub struct ClientLog {
    pub job_id: Option<String>,
    pub map_tasks: usize,
    pub tracking_url: Option<String>,
    pub counters: Vec<(String, u64)>,
    /// Such as FAILED or KILLED.
    pub final_state: Option<String>,
    /// The id of the attempt that failed last, and Hadoop's word on it.
    pub failed_attempt: Option<(String, String)>,
    /// The first complaint that is about no attempt.
    complaint: Option<String>,
    last_line: String,
    /// An attempt whose cause is on the next line.
    unexplained: Option<String>,
    is_in_counters: bool,
}

impl ClientLog {
    pub fn application(&self) -> Option<String> {
        self.tracking_url.as_ref().and(self.job_id.as_ref()).map(|id| id.replacen("job_", "application_", 1))
    }

    pub fn read(&mut self, line: &str) -> Option<Event> {
        let after = |marker: &str| line.split_once(marker).map(|(_, rest)| rest.trim().to_owned());
        if line.starts_with('\t') || line.trim().is_empty() {
            let counter = line.trim().rsplit_once('=').filter(|_| self.is_in_counters);
            self.counters.extend(counter.and_then(|(name, count)| Some((name.to_owned(), count.parse().ok()?))));
            return None;
        }
        line.clone_into(&mut self.last_line);
        self.is_in_counters = line.contains("Job: Counters: ");
        if let Some(attempt) = self.unexplained.take() {
            let cause = in_plain_words(line);
            self.failed_attempt = Some((attempt.clone(), cause.clone()));
            return Some(Event::AttemptFailed { attempt, cause });
        }
        if let Some(id) = after("Submitting tokens for job: ") {
            self.job_id = Some(id.clone());
            return Some(Event::Named(id));
        } else if let Some(count) = after("number of splits:") {
            self.map_tasks = count.parse().ok()?;
        } else if let Some(url) = after("The url to track the job: ") {
            self.tracking_url = Some(url);
            return Some(Event::Submitted);
        } else if let Some((map, reduce)) = after("Job:  map ").as_ref().and_then(|rest| rest.split_once("% reduce ")) {
            return Some(Event::Progress { map: map.parse().ok()?, reduce: reduce.strip_suffix('%')?.parse().ok()? });
        } else if let Some(attempt) = after("Task Id : ") {
            self.unexplained = attempt.strip_suffix(", Status : FAILED").map(str::to_owned);
        } else if let Some((state, cause)) =
            after(" failed with state ").as_ref().and_then(|rest| rest.split_once(" due to:"))
        {
            self.final_state = Some(state.to_owned());
            self.complaint = Some(in_plain_words(cause));
        } else if let Some(address) = after("Retrying connect to server: ") {
            return Some(Event::Waiting(address.split(". ").next()?.to_owned()));
        } else if line.contains("StreamJob: Output directory: ") || line.contains("Streaming Command Failed!") {
            return Some(Event::Ended);
        } else if let Some(error) = COMPLAINTS.into_iter().find_map(after) {
            self.complaint.get_or_insert(in_plain_words(&error));
        }
        None
    }

    /// The likeliest reason why the job did not succeed.
    pub fn cause(&self) -> String {
        match (self.final_state.as_deref(), &self.failed_attempt, &self.complaint) {
            (Some("KILLED"), ..) => "it was killed".to_owned(),
            (_, Some((attempt, cause)), _) => format!("{attempt}: {cause}"),
            (.., Some(complaint)) => complaint.clone(),
            _ => format!("hadoop's last words were: {}", self.last_line),
        }
    }
}

fn in_plain_words(line: &str) -> String {
    let status =
        line.split_once("subprocess failed with code ").and_then(|(_, status)| status.trim().parse::<u8>().ok());
    match status {
        Some(FOREIGN_JOB_STATUS) => FOREIGN_PROGRAM.to_owned(),
        Some(signal @ 129..) => format!("the task was ended by signal {}", signal - 128),
        Some(status) => format!("the task ended with status {status}"),
        None if line.contains("memory limit") => {
            let what = line.split_once("is running").map_or(line, |(_, rest)| rest).trim();
            format!("its container was {what} Raise mapreduce.map.memory.mb or mapreduce.reduce.memory.mb")
        }
        None if line.contains("minReplication nodes") => "HDFS is full, or no DataNode is up".to_owned(),
        // What precedes the last exception's message is only the names of Java classes.
        None => line.rsplit("Exception: ").next().unwrap_or(line).trim().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (ClientLog, Vec<Event>) {
        let mut log = ClientLog::default();
        let events = text.lines().filter_map(|line| log.read(line)).collect();
        (log, events)
    }

    #[test]
    fn a_failed_job_gives_its_progress_counters_and_cause() {
        let (log, events) = read(
            "2025-01-04 12:00:01,001 INFO mapreduce.JobSubmitter: Submitting tokens for job: job_17_0001
2025-01-04 12:00:01,002 INFO mapreduce.Job: The url to track the job: http://rm:8088/proxy/application_17_0001/
2025-01-04 12:00:05,003 INFO mapreduce.Job:  map 50% reduce 0%
2025-01-04 12:00:06,004 INFO mapreduce.Job: Task Id : attempt_17_0001_m_000001_0, Status : FAILED
Error: java.lang.RuntimeException: PipeMapRed.waitOutputThreads(): subprocess failed with code 137
\tat org.apache.hadoop.streaming.PipeMapRed.waitOutputThreads(PipeMapRed.java:326)

2025-01-04 12:00:07,005 INFO mapreduce.Job: Job job_17_0001 failed with state FAILED due to: Task failed task_17_0001_m_000001
2025-01-04 12:00:07,006 INFO mapreduce.Job: Counters: 1
\tJob Counters
\t\tFailed map tasks=4
Streaming Command Failed!",
        );
        assert_eq!(
            events[..3],
            [Event::Named("job_17_0001".into()), Event::Submitted, Event::Progress { map: 50, reduce: 0 }]
        );
        assert_eq!(log.application().unwrap(), "application_17_0001");
        assert_eq!(log.counters, [("Failed map tasks".to_owned(), 4)]);
        assert_eq!(log.cause(), "attempt_17_0001_m_000001_0: the task was ended by signal 9");
    }

    #[test]
    fn a_refused_job_gives_the_reason_without_java_classes() {
        let (log, _) = read(
            "25/01/04 12:00:01 ERROR streaming.StreamJob: Error Launching job : \
             org.apache.hadoop.yarn.exceptions.YarnException: Failed to submit to YARN : unknown queue: x",
        );
        assert_eq!((log.application(), &*log.cause()), (None, "Failed to submit to YARN : unknown queue: x"));
    }
}
