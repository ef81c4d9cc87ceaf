function __fish_laglens_names
    set -l before (commandline --current-process --cut-at-cursor | string collect)
    set -l after (commandline --current-process | string collect | string sub --start (math (string length -- "$before") + 1))
    laglens __complete "$before" "$after" 2>/dev/null | tail -n +2
end

complete -c laglens -n "not __fish_laglens_needs_command" -f -a "(__fish_laglens_names)"
complete -c laglens -s g -l group -l exclude-group -l topic -l exclude-topic -l profile -l mirror-to-profile -l status -l fail-on -x -a "(__fish_laglens_names)"
