//! Tasks that fail, and clients that are stopped.

use std::fs::{self, File};
use std::io::Write;
use std::process::Child;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::cluster::{Shop, application, applications_in, joined_rows, scratch_folders, wait_until};
use super::{JOIN, NO_MAP_JOINS};
use crate::support::Warehouse;

#[test]
fn a_missing_hadoop_is_named() {
    let warehouse = Warehouse::with("CREATE TABLE t AS SELECT 1 AS n");
    let mut command = warehouse.command();
    command.env("PATH", warehouse.path("")).args(["--engine", "hadoop"]);
    let run =
        warehouse.try_run_with(command, "SET hive.exec.mode.local.auto=false; SELECT * FROM t a JOIN t b USING (n)");
    assert!(run.status == Some(1) && run.stderr.contains("set HADOOP_HOME"), "{}", run.stderr);
}

#[test]
#[ignore = "needs Hadoop"]
fn an_added_script_runs_in_the_tasks_and_a_task_that_is_killed_midway_runs_again() {
    let shop = Shop::open();
    let marker = shop.warehouse.path("killed");
    let first_time = format!("mkdir '{}' 2>/dev/null", marker.display());
    shop.warehouse.write("pass on.sh", format!("if {first_time}; then head -n 1000; kill -9 $PPID; else cat; fi"));
    let run = shop.on_yarn(&format!(
        "{NO_MAP_JOINS}; ADD FILE 'pass on.sh';
         SELECT TRANSFORM (id, name) USING 'sh \"pass on.sh\"' AS (id INT, name STRING) FROM ({JOIN}) j"
    ));
    assert!(marker.exists());
    assert_eq!(run.sorted_rows(), joined_rows());
}

#[test]
#[ignore = "needs Hadoop"]
fn a_failed_job_gives_the_tasks_own_message_at_once_and_the_next_run_resumes() {
    let shop = Shop::open();
    // The damage lies beyond the first rows, which the planner looks at.
    let mut packer = GzEncoder::new(Vec::new(), Compression::none());
    (0..300_000).for_each(|row| writeln!(packer, "nobody {row}").unwrap());
    let whole = packer.finish().unwrap();
    shop.warehouse.write("labels/rows.gz", &whole[..4_000_000]);
    let location = shop.warehouse.path("labels");
    shop.locally(&format!(
        "CREATE EXTERNAL TABLE labels (name STRING) LOCATION 'file://{}'; CREATE TABLE joined (id INT, name STRING)",
        location.display()
    ));
    let script = format!(
        "{NO_MAP_JOINS}; INSERT INTO joined SELECT /*+ STREAMTABLE(l) */ j.* FROM ({JOIN}) j LEFT JOIN labels l USING (name)"
    );
    let failed = shop.try_on_yarn(&script);
    let message = failed.stderr.split_once("error: ").map_or("", |(_, message)| message);
    for text in [&format!("{}/rows.gz", location.display()), "Job 2 (application_", "bytes 0 to 4000000"] {
        assert!(message.contains(text), "no {text:?} in {}", failed.stderr);
    }
    assert!(failed.status == Some(1) && !failed.stderr.contains("subprocess failed"), "{}", failed.stderr);
    assert_eq!(applications_in(&failed.stderr).len(), 2, "{}", failed.stderr);

    shop.warehouse.write("labels/rows.gz", whole);
    let resumed = shop.try_on_yarn(&script).succeeded();
    assert!(resumed.stderr.contains("Job 1: reusing"), "{}", resumed.stderr);
    assert_eq!(applications_in(&resumed.stderr).len(), 1);
    assert_eq!(shop.locally("SELECT * FROM joined").sorted_rows(), joined_rows());
}

#[test]
#[ignore = "needs Hadoop"]
fn a_task_refuses_the_job_of_another_release() {
    let shop = Shop::open();
    // The real mapper, given a job file that differs only in its heading.
    let mapper = env!("CARGO_BIN_EXE_dovetail-mapper");
    let script = format!("#!/bin/sh\nsed '1s/[0-9]/99/' \"$1\" >foreign && exec '{mapper}' foreign\n");
    for program in ["dovetail-mapper", "dovetail-reducer"] {
        shop.warehouse.write(format!("programs/{program}"), &script);
    }
    let programs = shop.warehouse.path("programs");
    let run = shop.try_on_yarn(&format!(
        "SET dovetail.hadoop.programs={}; SET mapreduce.job.ubertask.enable=false; {JOIN}",
        programs.display()
    ));
    assert!(run.status == Some(1) && run.stderr.contains("of another release"), "{}", run.stderr);
    assert!(run.stdout.is_empty() && !run.stderr.contains("tries again"), "{}", run.stderr);
}

/// Gives the client and its application, once a task is running that will not end by itself.
fn start_endless_job(shop: &Shop) -> (Child, String) {
    let (log, marker) = (shop.warehouse.path("log"), shop.warehouse.path("started"));
    shop.warehouse.write("wait.sh", format!("touch '{}'; exec sleep 600", marker.display()));
    let script = "ADD FILE wait.sh; SELECT TRANSFORM (u.id) USING 'sh wait.sh' FROM users u JOIN users v USING (id)";
    let client = shop.command().args(["-e", script]).stderr(File::create(&log).unwrap()).spawn().unwrap();
    wait_until("the task runs", || marker.exists());
    assert_eq!(scratch_folders(client.id()).len(), 1);
    (client, applications_in(&fs::read_to_string(log).unwrap()).remove(0))
}

#[test]
#[ignore = "needs Hadoop"]
fn sigterm_kills_the_job_and_removes_the_scratch_files() {
    let shop = Shop::open();
    let (mut client, id) = start_endless_job(&shop);
    // SAFETY: the child is not reaped yet, so the id is still its own.
    unsafe { libc::kill(client.id().cast_signed(), libc::SIGTERM) };
    assert_eq!(client.wait().unwrap().code(), Some(130));
    assert_eq!(application(&id)["finalStatus"], "KILLED");
    assert_eq!(scratch_folders(client.id()), [""; 0]);
}

#[test]
#[ignore = "needs Hadoop"]
fn a_later_run_sweeps_what_kill_9_left() {
    let shop = Shop::open();
    let (mut client, id) = start_endless_job(&shop);
    client.kill().unwrap();
    client.wait().unwrap();
    // The sweep comes before the job, which this queue then refuses.
    let later = shop.try_on_yarn(&format!("SET mapreduce.job.queuename=nowhere; {JOIN}"));
    assert!(later.status == Some(1) && later.stderr.contains("unknown queue: nowhere"), "{}", later.stderr);
    assert_eq!(application(&id)["finalStatus"], "KILLED");
    assert_eq!(scratch_folders(client.id()), [""; 0]);
}
