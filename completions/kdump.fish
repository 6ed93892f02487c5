# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_kdump_global_optspecs
    string join \n threads= no-mmap max-bytes-per-second= spare-cache max-inflate-bytes= remote-key= h/help V/version
end

function __fish_kdump_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_kdump_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_kdump_using_subcommand
    set -l cmd (__fish_kdump_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c kdump -n "__fish_kdump_needs_command" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_needs_command" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_needs_command" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_needs_command" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_needs_command" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_needs_command" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_needs_command" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_needs_command" -s V -l version -d 'Print version'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "ls" -d 'List the topics that are here, a topic\'s partitions, or a partition\'s segments'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "verify" -d 'Find all damage, and say what the broker\'s next start will do about it'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "repair" -d 'Put right what verify finds, in a way that can be taken back'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "restore" -d 'Bring partitions back into the topics that the cluster now has under their names'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "groups" -d 'Say where each consumer group stands, and why one is stuck'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "stats" -d 'Say why the disk is full, and what would free it'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "transactions" -d 'Print the open transactions, and say which ones hang'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "metadata" -d 'Say what happened to a cluster, and print its state without secrets'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "diff" -d 'Compare copies of the same partitions by their content'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "digest" -d 'Check a node, and write its facts to a small file for verify and diff'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "grep" -d 'Search the keys, values and headers of every record on the disk'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "erase" -d 'Take records out of a stopped broker'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "cat" -d 'Print the records of partitions as a consumer would get them'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "lookup" -d 'Show the record at an offset or a time, and how the indexes lead to it'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "dump" -d 'Print what is physically in segments, indexes and snapshots, as kafka-dump-log does'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "index" -d 'Print the entries of offset indexes'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "timeindex" -d 'Print the entries of time indexes'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "export" -d 'Write the records that `cat` would print as Parquet or CSV, for DuckDB, Spark and the like'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "schemas" -d 'List the subjects, versions and ids of a Schema Registry\'s topic, or print one schema'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "rebuild-index" -d 'Regenerate .index, .timeindex and .txnindex files from the data'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "salvage" -d 'Write an intact copy of a damaged partition'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "write" -d 'Append records to a partition directory, as a broker does'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "explain" -d 'Say what an error in a broker\'s log or a code of verify means, and what to run'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "completions" -d 'Print the completions for a shell'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "man" -d 'Write the man pages, one for each subcommand'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "serve" -d 'Answer another kdump on stdin and stdout'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l sort -d 'The order of topics and partitions' -r -f -a "name\t''
size\t'The largest first'
time\t'The one that was written last comes first'"
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand ls" -s a -l all -d 'Give each of Kafka\'s own topics a line too'
complete -c kdump -n "__fish_kdump_using_subcommand ls" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand ls" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l cluster-id -d 'The cluster that the log directories should belong to' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l user -d 'The user that the broker runs as, by name or number [default: the owner of the log directory]' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l fail-on -d 'The least severity that makes the exit status 1' -r -f -a "error\t''
warning\t''"
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l ignore -d 'Leave out the problems of this code; may be repeated. The verdict still counts them' -r -f -a "batch-crc-mismatch\t''
batch-bad-length\t''
batch-bad-magic\t''
batch-bad-header\t''
zeroed-bytes\t''
unreadable-bytes\t''
torn-tail\t''
zero-tail\t''
offset-out-of-order\t''
offset-outside-segment\t''
segment-unloadable\t''
offset-overflow\t''
segment-too-large\t''
batch-undecodable\t''
record-crc-mismatch\t''
record-offset-order\t''
batch-timestamp-mismatch\t''
record-undecodable\t''
leader-epoch-mismatch\t''
index-wrong-entry\t''
timeindex-wrong-entry\t''
timeindex-incomplete\t''
txnindex-wrong-entry\t''
txnindex-missing-abort\t''
index-bad-length\t''
index-padded\t''
index-missing\t''
index-orphaned\t''
offset-hole\t''
producer-snapshot-corrupt\t''
checkpoint-malformed\t''
checkpoint-beyond-log\t''
log-start-beyond-end\t''
cleaner-checkpoint-conflict\t''
partition-metadata-missing\t''
partition-metadata-malformed\t''
topic-id-mismatch\t''
partition-not-assigned\t''
partition-missing\t''
log-dir-missing\t''
log-dir-offline\t''
permission-denied\t''
metadata-log-missing\t''
metadata-replay-fails\t''
metadata-version-unsupported\t''
quorum-without-voters\t''
mode-mismatch\t''
setting-refused\t''
repair-unfinished\t''
retention-passed\t''
swap-deletes-segment\t''
transaction-hangs\t''
duplicate-partition\t''
bad-directory-name\t''
bad-file-name\t''
meta-properties-missing\t''
meta-properties-malformed\t''
meta-properties-mismatch\t''
kraft-snapshot-corrupt\t''
kraft-snapshot-missing\t''
quorum-state-malformed\t''
metadata-log-misplaced\t''
leftover\t''
loss-accepted\t''
disk-full\t''
too-many-indexes\t''
log-start-left-behind\t''
remote-object-missing\t''
remote-object-size\t''
remote-object-damaged\t''
remote-hole\t''
remote-orphan\t''
remote-pending\t''
remote-upload-stalled\t''
remote-unchecked\t''
replica-short\t''
replica-lacks-records\t''
replicas-differ\t''
tail-ruled-out\t''
partition-without-leader\t''
leader-damaged\t''
erasure-unfinished\t''
quorum-loses-metadata\t''
quorum-cannot-form\t''"
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l since -d 'Check only the segments that were changed at this time or later, such as -25h' -r
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''
junit\t''
prometheus\t''"
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l deep -d 'Also decompress and parse every record'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l all -d 'In text, show every finding in full, however many are alike'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand verify" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l from -d 'Take lost batches from this copy of a partition or a log directory; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l gone -d 'These nodes are gone for good: take them out of the quorum and of every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l voters -d 'The controllers that vote from now on; each of them must be given' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l free -d 'First take files away until this much is free on each disk, such as 2G' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l cluster-id -d 'The cluster that the log directories should belong to' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l user -d 'The user that the broker runs as, by name or number [default: the owner of the log directory]' -r
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l undo-dir -d 'Where the journal and everything that is replaced are kept; it may be on another disk' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l undo -d 'Take back the repair, restore or erasure whose journal is in this directory' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l deep -d 'Also decompress and parse every record, and take out the batches that cannot be read'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l replicas-gone -d 'The replicas that were not given are gone for good, so nothing can be fetched from them'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l delete-for-good -d 'With --free, delete those files instead of moving them; no undo brings them back'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l apply -d 'Carry out the plan; the broker must be stopped'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l accept-loss -d 'Also take the steps that give up records'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand repair" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l into -d 'The stopped broker\'s log directory. Repeat it for each of the broker\'s disks' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l undo-dir -d 'Where the journal and everything that is replaced are kept; it may be on another disk' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l apply -d 'Carry out the plan; the broker must be stopped'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l accept-loss -d 'Also take the steps that give up records'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand restore" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l group -d 'Only this group; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l now -d 'Judge timeouts and expiry from this time [default: the clock]' -r
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''
csv\t''"
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l removed -d 'Also print the offsets that expired or were deleted, as far as the log still has them'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l deep -d 'Look for damage in all that a group has yet to read, and not only in the next 16 MiB'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand groups" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l top -d 'Only the N largest topics, each with its remedy [default: 5 in text, else all]' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l retention-ms -d 'Take this for every topic\'s retention.ms; -1 is none' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l retention-bytes -d 'Take this for every topic\'s retention.bytes; -1 is none' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l now -d 'Judge ages from this time [default: the clock]' -r
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''
prometheus\t''"
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l segments -d 'Also print each segment'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l deep -d 'Also read the records, for compression, record sizes, the largest keys and what compaction would free'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand stats" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l timeout -d 'The brokers\' transaction.max.timeout.ms' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l state-partitions -d 'How many partitions __transaction_state has, where no metadata log tells' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l now -d 'Measure ages from this time, such as that of a backup [default: the clock]' -r
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l aborted -d 'Also print the aborted transactions'
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand transactions" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l at -d 'The state as it was after this offset of the metadata log, or at this time' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l history -d 'List every change that the log still has, and not only the latest'
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand metadata" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l fail-on -d 'Also exit with 1 for a partition in this state; may be repeated' -r -f -a "behind\t''
missing\t''"
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand diff" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand diff" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l out -d 'The file to write, whose name ends in .kdump, or - for stdout. An older digest is replaced' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l cluster-id -d 'The cluster that the log directories should belong to' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l user -d 'The user that the broker runs as, by name or number [default: the owner of the log directory]' -r
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand digest" -l deep -d 'Also decompress and parse every record'
complete -c kdump -n "__fish_kdump_using_subcommand digest" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s e -l regexp -d 'A pattern; may be repeated, and may start with a dash' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s f -l file -d 'Take a pattern from each line of this file; - is standard input' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s m -l max-count -d 'Stop after this many records in each partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s g -l glob -d 'Only topics that match, such as \'orders.*\'; \'!orders.*\' leaves them out' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l key-as -d 'Show keys as this; in JSON and exports, as key_decoded. `registry` takes the schema that each record names' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l value-as -d 'The same for values, as value_decoded' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l schemas -d 'For `registry`: its topic\'s partition, or a directory above it [default: _schemas, among the paths or beside them]' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l schema-context -d 'For `registry`: take ids only from this context, such as .staging' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l key-schema -d 'For `avro` and `protobuf`: the .avsc, .proto or descriptor set of the keys' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l value-schema -d 'The same for values' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l key-message -d 'The message or the Avro type that the keys are, if the file has several' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l value-message -d 'The same for values' -r
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l key-frame -d 'The bytes that stand before each key, if kdump cannot tell by itself' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l value-frame -d 'The same for values' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l schema-path -d 'Another directory with files that a schema file uses; may be repeated' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s i -l ignore-case -d 'Take upper and lower case as the same'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s F -l fixed-strings -d 'Take patterns as plain text'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s w -l word-regexp -d 'Match only whole words'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s x -l field-regexp -d 'Match only a whole key, value or header'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s v -l invert-match -d 'Find the records that do not match'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s c -l count -d 'Print how many records match in each partition'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s l -l list -d 'Print only the partitions that have a match'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s o -l only-matching -d 'Print only the parts that match'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s q -l quiet -d 'Print nothing; the exit status is 0 if any record matches'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l no-decode -d 'Search only the stored bytes, though the schemas are there'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand grep" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l key -d 'Erase the records with exactly this key; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l keys-from -d 'The same for the key on each line of this file' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l grep -d 'Erase the records that `kdump grep PATTERN` finds; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l from-offset -d 'The first offset to erase' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l to-offset -d 'The last offset to erase, itself included' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l undo-dir -d 'Where the journal and everything that is replaced are kept; it may be on another disk' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -s i -l ignore-case -d 'With --grep, take upper and lower case as the same'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -s F -l fixed-strings -d 'With --grep, take patterns as plain text'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -s w -l word-regexp -d 'With --grep, match only whole words'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l apply -d 'Carry out the plan; the broker must be stopped'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -l accept-loss -d 'Also take the steps that give up records'
complete -c kdump -n "__fish_kdump_using_subcommand erase" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -s f -l template -d 'Print each record through this format [default: %s\\n]' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l isolation -d 'Read up to the last stable offset, the high watermark, or the end of the log' -r -f -a "read_committed\t'Up to the last stable offset, without aborted records'
read_uncommitted\t'Up to the high watermark'
none\t'To the end of the log'"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l from-offset -d 'The first offset wanted' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l to-offset -d 'The last offset wanted, itself included' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l since -d 'Only records of this time or later' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l until -d 'Only records before this time' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key -d 'Only records with exactly this key, as --key-as shows it' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l header -d 'Only records with this header; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l producer-id -d 'Only records of this producer' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l grep -d 'Only records whose value matches; `kdump grep` also searches keys and headers' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l max-records -d 'Stop after this many records in all' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l tail -d 'Only the last N matching records of each partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key-as -d 'Show keys as this; in JSON and exports, as key_decoded. `registry` takes the schema that each record names' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l value-as -d 'The same for values, as value_decoded' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l schemas -d 'For `registry`: its topic\'s partition, or a directory above it [default: _schemas, among the paths or beside them]' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l schema-context -d 'For `registry`: take ids only from this context, such as .staging' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key-schema -d 'For `avro` and `protobuf`: the .avsc, .proto or descriptor set of the keys' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l value-schema -d 'The same for values' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key-message -d 'The message or the Avro type that the keys are, if the file has several' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l value-message -d 'The same for values' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key-frame -d 'The bytes that stand before each key, if kdump cannot tell by itself' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l value-frame -d 'The same for values' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l schema-path -d 'Another directory with files that a schema file uses; may be repeated' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l count -d 'Print only how many records match'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l raw -d 'Copy whole batches as they are stored, markers and aborted ones too'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l merge -d 'Interleave the partitions by time; each keeps its own order'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l no-decode -d 'In JSON and tables, do not decode the records of internal topics'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l config -d 'The broker\'s server.properties or its container\'s env file; repeat it for each node' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l kafka-version -d 'The Kafka release that will start next, such as 3.9 [default: the one that the disk tells]' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l zookeeper-data -d 'ZooKeeper\'s dataDir, for topics, replicas and settings; repeat it for its dataLogDir' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l offset -d 'Find the first record at or after this offset' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l timestamp -d 'Find the first record with a time at or after this; or earliest, latest, max' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''
csv\t''"
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l env -d 'Take the broker\'s settings from the KAFKA_ variables of kdump\'s own environment'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l scan -d 'Ignore the indexes'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l files -d 'The same, separated by commas' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-bytes -d 'Only the batches within this many bytes from a file\'s start' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-message-size -d 'Taken for compatibility: a batch of any size is read' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l from-offset -d 'The first offset wanted' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l to-offset -d 'The last offset wanted, itself included' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l key-decoder-class -d 'Kafka\'s StringDecoder, DefaultDecoder, IntegerDecoder or LongDecoder, by its full name' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l value-decoder-class -d 'The same, for values' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l key-as -d 'Show keys as this; in JSON and exports, as key_decoded. `registry` takes the schema that each record names' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l value-as -d 'The same for values, as value_decoded' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l schemas -d 'For `registry`: its topic\'s partition, or a directory above it [default: _schemas, among the paths or beside them]' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l schema-context -d 'For `registry`: take ids only from this context, such as .staging' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l key-schema -d 'For `avro` and `protobuf`: the .avsc, .proto or descriptor set of the keys' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l value-schema -d 'The same for values' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l key-message -d 'The message or the Avro type that the keys are, if the file has several' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l value-message -d 'The same for values' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l key-frame -d 'The bytes that stand before each key, if kdump cannot tell by itself' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l value-frame -d 'The same for values' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l schema-path -d 'Another directory with files that a schema file uses; may be repeated' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l print-data-log -d 'Print each record with its key and value; every decoder flag implies it'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l deep-iteration -d 'Print each record. Text leaves out its key and value; JSON and tables have them'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l skip-record-metadata -d 'In text, leave out each record\'s offset, time and sizes, and control records'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l verify-index-only -d 'Check an index against its log without printing its entries'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l index-sanity-check -d 'Check only an index\'s length and order, without printing its entries'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l offsets-decoder -d 'Decode the records of __consumer_offsets'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l transaction-log-decoder -d 'Decode the records of __transaction_state'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l cluster-metadata-decoder -d 'Decode the records of __cluster_metadata'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l remote-log-metadata-decoder -d 'Decode the records of __remote_log_metadata'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l share-group-state-decoder -d 'Decode the records of __share_group_state'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l no-decode -d 'In JSON and tables, do not choose a decoder from the partition\'s name'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -s V -l version -d 'Print version'
complete -c kdump -n "__fish_kdump_using_subcommand index" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand index" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand index" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand index" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand index" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand index" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand export" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand export" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l out -d 'A new or empty directory, outside every log directory' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l format -d 'The format of the files' -r -f -a "parquet\t''
csv\t''"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l isolation -d 'Read up to the last stable offset, the high watermark, or the end of the log' -r -f -a "read_committed\t'Up to the last stable offset, without aborted records'
read_uncommitted\t'Up to the high watermark'
none\t'To the end of the log'"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l from-offset -d 'The first offset wanted' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l to-offset -d 'The last offset wanted, itself included' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l since -d 'Only records of this time or later' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l until -d 'Only records before this time' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l key -d 'Only records with exactly this key, as --key-as shows it' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l header -d 'Only records with this header; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l producer-id -d 'Only records of this producer' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l grep -d 'Only records whose value matches; `kdump grep` also searches keys and headers' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l max-records -d 'Stop after this many records in all' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l tail -d 'Only the last N matching records of each partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l key-as -d 'Show keys as this; in JSON and exports, as key_decoded. `registry` takes the schema that each record names' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l value-as -d 'The same for values, as value_decoded' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''
registry\t''
avro\t''
protobuf\t''"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l schemas -d 'For `registry`: its topic\'s partition, or a directory above it [default: _schemas, among the paths or beside them]' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand export" -l schema-context -d 'For `registry`: take ids only from this context, such as .staging' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l key-schema -d 'For `avro` and `protobuf`: the .avsc, .proto or descriptor set of the keys' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand export" -l value-schema -d 'The same for values' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand export" -l key-message -d 'The message or the Avro type that the keys are, if the file has several' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l value-message -d 'The same for values' -r
complete -c kdump -n "__fish_kdump_using_subcommand export" -l key-frame -d 'The bytes that stand before each key, if kdump cannot tell by itself' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l value-frame -d 'The same for values' -r -f -a "none\t''
confluent\t''
apicurio2\t''
apicurio3\t''
glue\t''
single-object\t''"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l schema-path -d 'Another directory with files that a schema file uses; may be repeated' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand export" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand export" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand export" -l json -d 'Print a line of JSON for each file, and a summary'
complete -c kdump -n "__fish_kdump_using_subcommand export" -l keep-partial -d 'Keep the export even if some of the input could not be read'
complete -c kdump -n "__fish_kdump_using_subcommand export" -l type-per-topic -d 'Give each topic the columns of its own schemas, and not those of all the topics'
complete -c kdump -n "__fish_kdump_using_subcommand export" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l subject -d 'Only this subject' -r
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l version -d 'Print this version of the subject: a number, or `latest`' -r
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l id -d 'Print the schema with this id' -r
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand schemas" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l shard -d 'Only share I of N, counted from 0; the N shares are disjoint and hold every partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l out -d 'Write all the indexes to this new or empty directory' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l index-interval-bytes -d 'The topic\'s index.interval.bytes [default: the topic\'s own, or else 4096]' -r
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l in-place -d 'Replace the indexes that are wrong or missing; the broker must be stopped'
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l force -d 'With --in-place, replace them all'
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand rebuild-index" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l out -d 'The new or empty directory that becomes the copy, outside every log directory' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l from -d 'Fill what is lost from this copy of the partition; may be repeated' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l keep-unreadable -d 'Save the bytes that are left out in this new or empty directory' -r -f -a "(__fish_complete_directories)"
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l index-interval-bytes -d 'The topic\'s index.interval.bytes [default: the topic\'s own, or else 4096]' -r
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l damaged-only -d 'Write only the files that replace damaged ones'
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l dry-run -d 'Print the plan, and write nothing'
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand salvage" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand write" -l max-input-bytes -d 'Refuse a line, a raw batch or a generated value longer than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand write" -l base-offset -d 'The offset of the first record [default: where the partition ends, or 0]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l topic-id -d 'Write partition.metadata with this topic id, which a KRaft broker needs' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l segment-bytes -d 'Roll before a segment passes this size' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l segment-ms -d 'Roll when a batch is this much later than the segment\'s first' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l segment-index-bytes -d 'Roll when an index of this size is full' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l index-interval-bytes -d 'Add an index entry after this many bytes [default: the topic\'s, or else 4096]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l retention-bytes -d 'Delete the oldest segments while the rest holds this much [default: off]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l retention-ms -d 'Delete the oldest segments once their newest record is this old [default: off]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l flush-messages -d 'Sync after this many offsets [default: at each roll, and at the end]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l now -d 'Stop the clock at this time: for retention, append times, and records without a time' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l codec -d 'The compression' -r -f -a "none\t''
gzip\t''
snappy\t''
lz4\t''
zstd\t''"
complete -c kdump -n "__fish_kdump_using_subcommand write" -l batch-bytes -d 'End a batch before it passes this size uncompressed, or half a segment' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l batch-records -d 'End a batch after this many records [default: no limit]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l magic -d 'The record format: 0 and 1 are those of Kafka before 0.11' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l leader-epoch -d 'The batches\' leader epoch [default: the partition\'s latest, or 0]' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l producer-id -d 'Write as this idempotent producer, going on from its last sequence' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l transactions -d 'Write transactions that end like this, in turn; after an open one, the next producer id goes on' -r -f -a "commit\t''
abort\t''
open\t''"
complete -c kdump -n "__fish_kdump_using_subcommand write" -l transaction-records -d 'The records in each transaction' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l generate -d 'Make up this many records, the same each time, and read no input' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l seed -d 'Another seed gives other keys and values' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l record-bytes -d 'The size of each value' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l keys -d 'How many different keys to draw from; 0 makes them null' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l start-time -d 'The first record\'s time' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l time-step-ms -d 'The time from each record to the next' -r
complete -c kdump -n "__fish_kdump_using_subcommand write" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l raw -d 'Read whole batches, and append them unchanged, offsets included'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l append -d 'Add to a partition that has data'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l in-log-dir -d 'Write inside a stopped broker\'s log directory'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l preallocate -d 'Extend the active .log to --segment-bytes while it is written'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l keep-offsets -d 'Take each record\'s offset from its line, gaps included'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l allow-mixed-partitions -d 'Take records of more than one topic or partition'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l allow-uncommitted -d 'Take records of aborted and open transactions, as ordinary records'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l allow-corrupt -d 'Take records that are marked "crc_valid":false'
complete -c kdump -n "__fish_kdump_using_subcommand write" -l log-append-time -d 'Stamp batches with the clock\'s time, as LogAppendTime'
complete -c kdump -n "__fish_kdump_using_subcommand write" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l exceptions -d 'List the exceptions, each with the command to run'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand completions" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand man" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand man" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand man" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand man" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand man" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand man" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand man" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand serve" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand serve" -l max-bytes-per-second -d 'Read segments no faster than this, to spare a running broker\'s disk' -r
complete -c kdump -n "__fish_kdump_using_subcommand serve" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand serve" -l remote-key -d 'A private key for encrypted tiered storage, in PEM or DER; may be repeated' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand serve" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand serve" -l spare-cache -d 'Leave the page cache as it was found [default: while a broker holds the log directory]'
complete -c kdump -n "__fish_kdump_using_subcommand serve" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "ls" -d 'List the topics that are here, a topic\'s partitions, or a partition\'s segments'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "verify" -d 'Find all damage, and say what the broker\'s next start will do about it'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "repair" -d 'Put right what verify finds, in a way that can be taken back'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "restore" -d 'Bring partitions back into the topics that the cluster now has under their names'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "groups" -d 'Say where each consumer group stands, and why one is stuck'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "stats" -d 'Say why the disk is full, and what would free it'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "transactions" -d 'Print the open transactions, and say which ones hang'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "metadata" -d 'Say what happened to a cluster, and print its state without secrets'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "diff" -d 'Compare copies of the same partitions by their content'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "digest" -d 'Check a node, and write its facts to a small file for verify and diff'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "grep" -d 'Search the keys, values and headers of every record on the disk'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "erase" -d 'Take records out of a stopped broker'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "cat" -d 'Print the records of partitions as a consumer would get them'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "lookup" -d 'Show the record at an offset or a time, and how the indexes lead to it'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "dump" -d 'Print what is physically in segments, indexes and snapshots, as kafka-dump-log does'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "index" -d 'Print the entries of offset indexes'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "timeindex" -d 'Print the entries of time indexes'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "export" -d 'Write the records that `cat` would print as Parquet or CSV, for DuckDB, Spark and the like'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "schemas" -d 'List the subjects, versions and ids of a Schema Registry\'s topic, or print one schema'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "rebuild-index" -d 'Regenerate .index, .timeindex and .txnindex files from the data'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "salvage" -d 'Write an intact copy of a damaged partition'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "write" -d 'Append records to a partition directory, as a broker does'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "explain" -d 'Say what an error in a broker\'s log or a code of verify means, and what to run'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "completions" -d 'Print the completions for a shell'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "man" -d 'Write the man pages, one for each subcommand'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "serve" -d 'Answer another kdump on stdin and stdout'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from ls verify repair restore groups stats transactions metadata diff digest grep erase cat lookup dump index timeindex export schemas rebuild-index salvage write explain completions man serve help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
