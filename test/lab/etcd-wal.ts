// The start of two logs that etcd 3.5.16 wrote. The rest of each file is zeros.
export const FIRST_WAL = '/var/lib/etcd/member/wal/0000000000000000-0000000000000000.wal';

/** It was killed as soon as the file existed. */
export const EMPTY_WAL = Buffer.from(
  'BAAAAAAAAIQIBBAAAAAAAB8AAAAAAACBCAEQpM2F/AsaFQju+baAyOGFlAYQ44e8stvypd66AQAOAAAAAAAAgggFEN6o2uUIGgQIABAAAAA=',
  'base64',
);

/** It has written itself in as the only member. */
export const STARTED_WAL = Buffer.from(
  'BAAAAAAAAIQIBBAAAAAAAB8AAAAAAACBCAEQpM2F/AsaFQju+baAyOGFlAYQ44e8stvypd66AQAOAAAAAAAAgggFEN6o2uUIGgQIABAAAABsAAAAAAAAhAgCEJCmmtMEGmIIARABGAEiWggAEAAY7vm2gMjhhZQGIkp7ImlkIjo0NDM2Mjk5MDU3NTE0MjQyMzgsInBlZXJVUkxzIjpbImh0dHA6Ly8xMjcuMC4wLjE6MzIzODAiXSwibmFtZSI6ImEifQAAAAAQAAAAAAAAAAgDEPSUhr4NGgYIARAAGAE=',
  'base64',
);
