#!/usr/bin/env node
import '../dist/nodeboot.cjs';
