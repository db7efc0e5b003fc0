/**
 * In milliseconds since the epoch. The build puts its own date here. Source that runs unbuilt has this one, since no
 * Kubernetes that nodeboot knows is older.
 */
export const BUILD_DATE: number = Date.UTC(2024, 7, 1);
