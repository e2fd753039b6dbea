export const [perNode, racks] = [20, 10];

/** Where the real Ceph leaves its OSD map and the shapes of its replies for the model. */
export const [mapFile, shapesFile] = ['/lab/large-osdmap', '/lab/ceph-shapes.json'];
