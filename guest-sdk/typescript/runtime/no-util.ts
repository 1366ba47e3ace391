/** Stands in for `node:util`, in which object-inspect only looks for Node's own hook. */
export const inspect = {};
