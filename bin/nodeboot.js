#!/usr/bin/env node
import { createRequire } from 'node:module';

// An import would first scan the whole bundle for its exports, which slows every start.
createRequire(import.meta.url)('../dist/nodeboot.cjs');
