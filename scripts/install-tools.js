// Installs the development dependencies if they are missing. Plain JavaScript, since it runs before tsx is there.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

/** An install from git runs inside `npm install --global`, whose settings would be inherited. */
export const localNpm = { ...process.env, npm_config_global: 'false', npm_config_location: 'project' };

if (!existsSync('node_modules/esbuild')) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund --prefix .', {
    env: localNpm,
    stdio: ['ignore', 2, 2],
  });
}
