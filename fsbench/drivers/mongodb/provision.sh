# shellcheck shell=bash
# Functions that fill $FSBENCH_CACHE/mongodb. A folder's name there says what it holds, so it is made only once.
set -eu
mkdir -p "$FSBENCH_CACHE/mongodb"
cd "$FSBENCH_CACHE/mongodb"
exec 8>lock
flock 8

# once FOLDER COMMAND...: the command fills the empty folder, whose absolute path is $folder.
once() {
    local folder=$PWD/$1
    shift
    [[ ! -e $folder/complete ]] || return 0
    rm -rf "$folder"
    mkdir "$folder"
    "$@" >&2
    touch "$folder/complete"
}

# put PATH TEXT [PATH TEXT]...
put() {
    while (($#)); do
        mkdir -p "$(dirname "$folder/$1")"
        printf %s "$2" >"$folder/$1"
        shift 2
    done
}

# Not a venv: Debian and Ubuntu ship Python without the means to make one.
install_python_packages() {
    local python
    while read -r python; do
        # An active virtual environment often has no pip.
        if "$python" -c 'import pip, sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null; then
            PIP_ROOT_USER_ACTION=ignore "$python" -m pip install --quiet --disable-pip-version-check \
                --only-binary=:all: --target="$folder" "$@"
            # The packages are built for this very version.
            ln -s "$(realpath "$("$python" -c 'import sys; print(sys.executable)')")" "$folder/python"
            return
        fi
    done < <(type -aP python3)
    echo "the MongoDB workloads need Python 3.9 or later with pip, as python3 on the PATH"
    return 1
}

# python_packages FOLDER REQUIREMENT...
python_packages() {
    [[ -x $1/python ]] || rm -f "$1/complete"
    once "$1" install_python_packages "${@:2}"
}

# mongod_version LABEL PROGRAM
mongod_version() {
    local said status=0
    said=$("$2" --version 2>&1) || status=$?
    if ((status == 132)); then
        said="this CPU lacks what the build needs (AVX on x86-64, ARMv8.2 on Arm)"
    elif [[ $said =~ "db version v"([^[:space:]]+) ]]; then
        echo "$1=${BASH_REMATCH[1]}"
        return
    fi
    echo "$2 does not work as mongod: ${said:0:300}" >&2
    return 1
}
