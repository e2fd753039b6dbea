/**
 * Python that runs in ceph-volume's process before ceph-volume does. It must also parse as Python 3.6, which the first
 * Reef images have.
 *
 * ceph-volume may run only the programs in PROGRAMS, which holds what Reef, Squid and Tentacle run in `prepare`,
 * `lvm activate`, `lvm new-db` and `lvm zap`. Those that write to a device may write only to one that is on ceph-volume's own command
 * line, or to a dm-crypt mapping that it has opened on one. `lvm activate` names no device, so it can write to none.
 *
 * Anything else raises a PermissionError before it starts. ceph-volume carries on if the step was optional, and
 * otherwise fails with that error. This keeps a new release from surprising us. It is no sandbox for hostile code.
 */
export const safeguards = String.raw`
import os, stat, subprocess, sys
from ceph_volume import main
from ceph_volume.devices.lvm import common
from ceph_volume.util import system

def replace(original, substitute):
    for name, module in list(sys.modules.items()):
        if name.startswith('ceph_volume'):
            for key, value in list(vars(module).items()):
                if value is original:
                    setattr(module, key, substitute)

# After a failed prepare, this purges the OSD's id and zaps every volume on the node that is tagged with that id,
# another cluster's included. If a release moves it, the launcher stops here, before ceph-volume has done anything.
replace(common.rollback_osd, lambda *args, **kwargs: None)

# "raw prepare" has no flag for the uuid that Spirula recorded beforehand.
if 'SPIRULA_UUID' in os.environ:
    replace(system.generate_uuid, lambda: os.environ['SPIRULA_UUID'])

# Tentacle begins a prepare with "nvme format --force", which some controllers apply to all of their namespaces.
# PROGRAMS would refuse it too, but only after the log has said that it is running.
nvme = sys.modules.get('ceph_volume.util.nvme')
if hasattr(nvme, 'preformat'):
    replace(nvme.preformat, lambda *args, **kwargs: False)

def paths(args):
    values = [arg.partition('=')[2] if arg.startswith('--') else arg for arg in args]
    return [value for value in values if '/' in value]

own = paths(sys.argv[1:]) + os.environ.get('SPIRULA_DEVICES', '').split()

def identity(name):
    # A logical volume is also named GROUP/VOLUME, and a container may have several nodes for one device.
    path = os.path.realpath(os.path.join('/dev', name))
    return os.stat(path).st_rdev if is_block_device(path) else path

def is_block_device(path):
    return os.path.exists(path) and stat.S_ISBLK(os.stat(path).st_mode)

def is_own(name):
    return identity(name) in [identity(one) for one in own]

# Each of these takes a program's arguments, and returns the devices that it would write to, or None if it cannot tell.

def nothing(args):
    return []

def named(args):
    return paths(args) or None

def dd_output(args):
    return [arg[3:] for arg in args if arg.startswith('of=')] or None

def changed_volumes(args):
    if {arg for arg in args if arg.startswith('-')} in ({'-ay'}, {'-an'}):
        return []
    return [arg for before, arg in zip([''] + args, args)
            if not arg.startswith('-') and before not in ('--addtag', '--deltag')] or None

def new_database(args):
    return [value for flag, value in zip(args, args[1:]) if flag == '--dev-target'] or None

def osd_devices(args):
    values = dict(zip(args, args[1:]))
    if '--osd-data' not in values:
        return None
    block, db, wal = [os.path.join(values['--osd-data'], name) for name in ('block', 'block.db', 'block.wal')]
    flagged = [value for flag, value in values.items() if flag.startswith('--bluestore-block') and flag.endswith('-path')]
    return [os.path.realpath(link) for link in [block] + [one for one in (db, wal) if os.path.lexists(one)]] + flagged

def opened_mapping(args):
    for device, mapping in zip(args, args[1:]):
        if device.startswith('/') and is_own(device):
            own.append('/dev/mapper/' + mapping)
    return []

# The program, the subcommands of which it must have one (or None for any), and what it writes to.
PROGRAMS = [
    # These look at devices.
    ('lsblk blkid findmnt ls lvs pvs vgs pvscan selinuxenabled', None, nothing),
    ('udevadm', ['info', 'settle', 'trigger'], nothing),
    ('dmsetup', ['splitname'], nothing),
    ('cryptsetup', ['--version', 'status', 'isLuks', 'luksDump'], nothing),
    ('ceph-bluestore-tool', ['show-label'], nothing),
    # These take the OSD's id, and fetch the monitor map and the dm-crypt key.
    ('ceph', ['osd new', 'osd tree', 'mon getmap', 'config-key get'], nothing),
    # These fill the OSD's directory, and let the user ceph open its devices.
    ('ceph-authtool chown ln restorecon umount', None, nothing),
    ('mount', ['-t tmpfs'], nothing),
    ('ceph-bluestore-tool', ['prime-osd-dir'], nothing),
    # These open and close mappings. The kernel refuses to close one that is in use.
    ('cryptsetup', ['luksOpen'], opened_mapping),
    ('cryptsetup', ['luksClose', 'remove'], nothing),
    ('systemd-cryptsetup', ['attach'], nothing),
    # These write.
    ('ceph-osd', ['--mkfs'], osd_devices),
    ('ceph-bluestore-tool', ['set-label-key', 'zap-device'], named),
    ('ceph-bluestore-tool', ['bluefs-bdev-new-db'], new_database),
    ('cryptsetup', ['luksFormat', 'config'], named),
    ('lvchange', None, changed_volumes),
    ('wipefs', None, named),
    ('dd', None, dd_output),
]

def refuse(what, why):
    message = 'Spirula did not let ceph-volume %s, %s. Use an earlier Ceph image, or update Spirula.' % (what, why)
    print(message, file=sys.stderr)
    raise PermissionError(message)

def check_write(what, device):
    if not is_own(device):
        refuse(what, 'because %s is not among the devices that it was given' % device)

def check_command(argv):
    program, args = os.path.basename(argv[0]), argv[1:]
    if program == 'nsenter':
        # ceph-volume looks for LVM on the host this way, and runs it there if it can.
        inner = [index for index, arg in enumerate(args) if not arg.startswith('-')]
        if inner:
            return check_command(args[inner[0]:])
    line = ' %s ' % ' '.join(args)
    for programs, subcommands, writes in PROGRAMS:
        if program in programs.split() and (subcommands is None or any(' %s ' % one in line for one in subcommands)):
            devices = writes(args)
            if devices is not None:
                for device in devices:
                    check_write('run ' + program, device)
                return
    refuse('run "%s"' % ' '.join([program] + args), 'which it does not know to be safe')

start_process = subprocess.Popen.__init__

def checked_start(self, args, *rest, **options):
    argv = [os.fsdecode(arg) for arg in (args if isinstance(args, (list, tuple)) else [args])]
    check_command(['sh', '-c'] + argv if options.get('shell') else argv)
    if 'SPIRULA_BOOTSTRAP_USER' in os.environ and os.path.basename(argv[0]) == 'ceph':
        # ceph-volume has this name written in, and Rook deletes that key at the end of each reconcile.
        args = [os.environ['SPIRULA_BOOTSTRAP_USER'] if arg == 'client.bootstrap-osd' else arg for arg in argv]
    start_process(self, args, *rest, **options)

def check_event(event, args):
    if event == 'os.system':
        check_command(['sh', '-c', os.fsdecode(args[0])])
    elif event in ('os.exec', 'os.posix_spawn'):
        check_command([os.fsdecode(arg) for arg in [args[0]] + list(args[1])[1:]])
    elif event == 'open' and not isinstance(args[0], int) and args[2] & (os.O_WRONLY | os.O_RDWR):
        if is_block_device(args[0]):
            check_write('open a device for writing', os.path.abspath(os.fsdecode(args[0])))

subprocess.Popen.__init__ = checked_start
# No supported release takes any of these other ways. Python reports them from 3.8 on.
if hasattr(sys, 'addaudithook'):
    sys.addaudithook(check_event)
`;
