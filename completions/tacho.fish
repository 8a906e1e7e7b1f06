# Completion of tacho for fish. src/cli/completion.h describes the answers.

function __tacho_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -l answer ($program --complete $words[2..] "$current" 2>/dev/null)
    set -l kind (string split ' ' -- "$answer[1]")
    switch $kind[1]
        case command
            set -e words[1..(math $kind[2] + 1)]
            complete -C (string join ' ' -- (string escape -- $words) "$current")
        case files directories
            set -l kept (string sub -l $kind[2] -- "$current")
            set -l path (string sub -s (math $kind[2] + 1) -- "$current")
            if test $kind[1] = files
                printf '%s\n' "$kept"(__fish_complete_path "$path")
            else
                printf '%s\n' "$kept"(__fish_complete_directories "$path")
            end
        case words
            printf '%s\n' $answer[2..]
    end
end

complete -c tacho -f -a '(__tacho_complete)'
