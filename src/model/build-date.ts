/**
 * In milliseconds since the epoch. The build replaces it with its own date. This value is for running from source: no
 * supported Kubernetes release is older.
 */
export const BUILD_DATE: number = Date.UTC(2024, 7, 1);
