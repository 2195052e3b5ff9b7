# shellcheck shell=bash disable=SC2154
# Starts a set-up script and fetches its trials, from the open shell.

# start_setup BOOT NAME SCRIPT TRIAL...: does nothing if that set-up has been started, or the host has rebooted since BOOT.
start_setup() {
    local name='' boot
    read -r boot </proc/sys/kernel/random/boot_id
    [[ ! -s $state/setup/trials ]] || read -r name _ <"$state/setup/trials"
    [[ $boot == "$1" && $name != "$2" ]] || return 0
    if [[ -d $state/setup ]]; then
        [[ -e $state/setup/undone ]] || die "the set-up before this one could not be undone"
        rm --recursive --force "$state/setup"
    fi
    mkdir "$state/setup" && cd "$state/setup" || exit
    printf '%s\n' "$3" >setup.sh && echo "$2 ${*:4}" >trials || exit
    exec 7<>"$state/wake"
    FSBENCH_OWNER='' setsid bash setup.sh --run </dev/null >/dev/null 2>script.err 3>&- &
    echo $! >pid
}

# collect NAME TRIAL SECONDS [FILE]: writes an archive. Exit status: 0 finished, 10 still running, 11 the script is gone.
collect() {
    local status=0 name='' deadline=$((SECONDS + $3)) parts=()
    [[ ! -s $state/setup/trials ]] || read -r name _ <"$state/setup/trials"
    [[ $name == "$1" ]] && cd "$state/setup" || return 11
    exec 7<>"$state/wake"
    until [[ -e $2/done || -e prepare/done ]]; do
        if ! setup_is_running; then
            [[ -e $2/done || -e prepare/done ]] || status=11
            break
        fi
        ((SECONDS < deadline)) || return 10
        read -r -t 2 -u 7 _
    done
    for name in "${@:4}" script.err undone prepare "$2"; do
        [[ ! -e $name ]] || parts+=("$name")
    done
    tar --create --ignore-failed-read --warning=none -- "${parts[@]}"
    return $status
}
