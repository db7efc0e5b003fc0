// Without these variables oclif asks the password file as it loads, and throws for a user who is not in it, as is
// common in pods. So this module is imported before any other.
const unset = ['HOME', 'SHELL'].filter((variable) => !process.env[variable]);
for (const variable of unset) process.env[variable] = '/';

/** For when a command runs: oclif loads its configuration several times until then. */
export function dropStandIns(): void {
  for (const variable of unset) delete process.env[variable];
}
