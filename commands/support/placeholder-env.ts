// Without these variables oclif reads /etc/passwd as it loads, and throws for a user who is not in it, as is
// common in pods. So this module is imported before any other.
const unset = ['HOME', 'SHELL'].filter((variable) => !process.env[variable]);
for (const variable of unset) process.env[variable] = '/';

/** Call it once a command runs, and no earlier: oclif loads its configuration several times before that. */
export function removePlaceholderEnv(): void {
  for (const variable of unset) delete process.env[variable];
}
