# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_kdump_global_optspecs
    string join \n threads= no-mmap max-inflate-bytes= h/help V/version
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
complete -c kdump -n "__fish_kdump_needs_command" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_needs_command" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_needs_command" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_needs_command" -s V -l version -d 'Print version'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "dump" -d 'Print what is physically in segments, indexes and snapshots, as kafka-dump-log does'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "index" -d 'Print the entries of offset indexes'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "timeindex" -d 'Print the entries of time indexes'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "lookup" -d 'Find the record at an offset or a time, and show how'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "cat" -d 'Print the records of partitions as a consumer would get them'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "explain" -d 'Say what a finding\'s code means, and what to do'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "completions" -d 'Print the completions for a shell'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "man" -d 'Write the man pages, one for each subcommand'
complete -c kdump -n "__fish_kdump_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l files -d 'The same, separated by commas' -r -F
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-bytes -d 'Only the batches within this many bytes from a file\'s start' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-message-size -d 'Taken for compatibility: a batch of any size is read' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l from-offset -d 'The first offset wanted' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l to-offset -d 'The last offset wanted, itself included' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l key-decoder-class -d 'Kafka\'s StringDecoder, DefaultDecoder, IntegerDecoder or LongDecoder, by its full name' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l value-decoder-class -d 'The same, for values' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l print-data-log -d 'Print each record with its key and value; every decoder flag implies it'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l deep-iteration -d 'Print each record\'s offset, time and sizes'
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
complete -c kdump -n "__fish_kdump_using_subcommand dump" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand dump" -s V -l version -d 'Print version'
complete -c kdump -n "__fish_kdump_using_subcommand index" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand index" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand index" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand index" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand index" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand timeindex" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l offset -d 'Find the first record at or after this offset' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l timestamp -d 'Find the first record with a time at or after this; or earliest, latest, max' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''
csv\t''"
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l scan -d 'Ignore the indexes'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand lookup" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l topic -d 'Only this topic; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l partition -d 'Only this partition number; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l isolation -d 'How far into the log to read' -r -f -a "read_committed\t'Up to the last stable offset, without aborted records'
read_uncommitted\t'Up to the high watermark'
none\t'To the end of the log'"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -s f -l template -d 'Print each record through this format [default: %s\\n]' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key-as -d 'Show keys as this; in JSON, as key_decoded' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l value-as -d 'Show values as this; in JSON, as value_decoded' -r -f -a "string\t''
json\t''
hex\t''
base64\t''
int32\t''
int64\t''"
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l from-offset -d 'The first offset wanted' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l to-offset -d 'The last offset wanted, itself included' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l since -d 'Only records of this time or later' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l until -d 'Only records before this time' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l key -d 'Only records with exactly this key' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l header -d 'Only records with this header; may be repeated' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l producer-id -d 'Only records of this producer' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l grep -d 'Only records whose value matches' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l max-records -d 'Stop after this many records in all' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l tail -d 'Only the last N matching records of each partition' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l count -d 'Print only how many records match'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l raw -d 'Copy whole batches as they are stored, markers and aborted ones too'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l no-decode -d 'In JSON and tables, do not decode the records of internal topics'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand cat" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l format -d 'The form of the results' -r -f -a "text\t''
table\t''
json\t''"
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l json -d 'Short for --format json: one object a line'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand explain" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand completions" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand completions" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand man" -l threads -d 'Threads to use; the output is the same for any number [default: the cores, up to 8]' -r
complete -c kdump -n "__fish_kdump_using_subcommand man" -l max-inflate-bytes -d 'Refuse a batch that decompresses to more than this' -r
complete -c kdump -n "__fish_kdump_using_subcommand man" -l no-mmap -d 'Read .log files instead of mapping them'
complete -c kdump -n "__fish_kdump_using_subcommand man" -s h -l help -d 'Print help'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "dump" -d 'Print what is physically in segments, indexes and snapshots, as kafka-dump-log does'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "index" -d 'Print the entries of offset indexes'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "timeindex" -d 'Print the entries of time indexes'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "lookup" -d 'Find the record at an offset or a time, and show how'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "cat" -d 'Print the records of partitions as a consumer would get them'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "explain" -d 'Say what a finding\'s code means, and what to do'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "completions" -d 'Print the completions for a shell'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "man" -d 'Write the man pages, one for each subcommand'
complete -c kdump -n "__fish_kdump_using_subcommand help; and not __fish_seen_subcommand_from dump index timeindex lookup cat explain completions man help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
