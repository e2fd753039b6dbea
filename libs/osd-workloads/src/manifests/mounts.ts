import { agentPaths } from '@spirula/api';

export interface Mount {
  name: string;
  at: string;
  source: object;
  readOnly?: boolean;
}

export function hostFolder(name: string, path: string, at = path): Mount {
  return { name, at, source: { hostPath: { path, type: 'DirectoryOrCreate' } } };
}

export function volumesOf(mounts: Mount[]): { volumes: object[]; volumeMounts: object[] } {
  return {
    volumes: mounts.map(({ name, source }) => ({ name, ...source })),
    volumeMounts: mounts.map(({ name, at, readOnly }) => ({ name, mountPath: at, readOnly })),
  };
}

export const nodeDevices: Mount[] = [hostFolder('dev', '/dev'), { ...hostFolder('udev', '/run/udev'), readOnly: true }];

/** The node's root filesystem, through which the agent follows the paths of the node's PersistentVolumes. */
export const nodeRoot: Mount = {
  name: 'node',
  at: agentPaths.nodeRoot,
  source: { hostPath: { path: '/' } },
  readOnly: true,
};
