_laglens() {
    local answer before="${(j: :)words[1,CURRENT-1]} $PREFIX" after=" ${(j: :)words[CURRENT+1,-1]}"
    if ! answer=$(laglens __complete "$before" "$after" 2>/dev/null); then
        _laglens_options "$@"
        return
    fi
    local -a lines=("${(@f)answer}")
    compset -P 1 '--*='
    compadd -- "${(@)lines[2,-1]}"
}
