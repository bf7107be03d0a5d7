# shellcheck shell=bash
# A root folder that is like a node of RHEL 8: glibc 2.28, the system calls of Linux 4.18, an MPI,
# and no compiler, gdb, Python or library of Rankle's. Needs root and `scripts/install-tools test-full`.
# The caller sets $checkout and $root.
: "${checkout:?}" "${root:?}"
programs=$(realpath "$checkout/build-tools/old-machine")
sysroot=$(realpath "$checkout/build-tools/glibc2.28/x86_64-conda-linux-gnu/sysroot")

# old_compile COMPILER ARGUMENT...: builds a program for that machine.
old_compile() {
    "$1" --sysroot="$sysroot" -B"$sysroot/usr/lib64" -L"$sysroot/lib64" -L"$sysroot/usr/lib64" "${@:2}"
}

make_old_machine() {
    mkdir -p "$root"/{usr/{bin,lib/locale},lib64,etc/{ssl,conda},proc,sys,dev,tmp,home/user} "$root$programs"
    chmod 1777 "$root/tmp"
    chown 65534:65534 "$root/home/user"
    cp -a "$sysroot"/lib64/*.so* "$root/lib64"
    cp -r "$sysroot/usr/lib/locale/C.utf8" "$root/usr/lib/locale"
    cp "$sysroot"/usr/bin/{getconf,ldd} "$root/usr/bin"
    ln -s usr/bin "$root/bin"
    ln -s "$programs"/bin/* "$root/usr/bin"
    ln -sf bash "$root/usr/bin/sh"
    old_compile gcc "$checkout/tests/fixtures/old_kernel.c" -o "$root/usr/bin/old_kernel"
    echo 'user:x:65534:65534::/home/user:/bin/bash' >"$root/etc/passwd"
    # What the packages are fetched with.
    cp -L /etc/{hosts,resolv.conf} "$root/etc"
    cp -rL /etc/ssl/certs "$root/etc/ssl"
    echo 'ssl_verify: /etc/ssl/certs/ca-certificates.crt' >"$root/etc/conda/.condarc"
}

# on_old_machine COMMAND...: runs it there, in the home of an ordinary user.
on_old_machine() {
    local network
    mapfile -t network < <(env | grep -iE '^\w*(proxy|_ca_certs|ca_bundle|ssl_cert_\w+)=')
    # All its processes end with the first, which is bash, since that reaps orphans.
    # shellcheck disable=SC2016
    unshare --mount --pid --fork sh -ec '
        mount --bind -o ro "$1" "$0$1"; mount -t proc proc "$0/proc"; mount --rbind /sys "$0/sys"
        mount --rbind /dev "$0/dev"; shift; exec chroot --userspec 65534:65534 --groups 65534 "$0" "$@"' \
        "$root" "$programs" /usr/bin/env -i -C /home/user PATH=/usr/bin HOME=/home/user "${network[@]}" \
        old_kernel bash -c '"$@"; exit' bash "$@"
}
