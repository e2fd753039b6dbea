export { gateway, monitor } from './addresses.ts';
export { cephImage, reefImage } from './build/guest-disk.ts';
export { cephDaemons, cephData } from './ceph-daemons.ts';
export { ask, describe as describeLab, diskLink, failDisk, plugDisk, pullDisk, runOnNode } from './control.ts';
export { chartTools, kubectlProgram } from './build/tools.ts';
export {
  deployChart,
  helmTemplate,
  helmUpgrade,
  installSpirulaChart,
  loadChartImages,
  loadServiceImages,
  saveValues,
} from './chart.ts';
export { apply, deploy, installRookObjects, serviceNames } from './deploy.ts';
export { loadCephImageWith } from './images.ts';
export { loadAppImage, loadBackupImage, loadImageOf } from './spirula-images.ts';
export { labNamespace } from './kubeconfig.ts';
export { down, exec, hostEnv, isUp, type LabOptions, saveLogs, startLab, stoppingLab, withLab } from './lifecycle.ts';
export { isInside, logs, repository, share, state } from './paths.ts';
export { addPlainOsd, addPlainOsds } from './plain-osds.ts';
export { missingHere } from './preflight.ts';
export { step } from './progress.ts';
export { programImages, rookVariable } from './build/rook.ts';
export { installRookChart } from './rook/chart.ts';
export { applyCephCluster, fitsTheLab, onControlNodeOnly, rookCluster, untilReconciled } from './rook/cluster.ts';
export { csiDriver } from './rook/csi.ts';
export { applyOnServer, hasRook, objectsIn } from './rook/manifests.ts';
export { installRookOperator, restartRookOperator, rookOperator } from './rook/operator.ts';
export { callVault, sealVault, startVault, unsealVault, vaultAddress } from './vault.ts';
export { s3, startS3 } from './s3.ts';
export { diskFile } from './supervisor/disks.ts';
export { Hopeless, Progress, until } from './until.ts';
export { addStorageClass, addVolume, growClaim } from './volumes.ts';
