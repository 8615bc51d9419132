// SPDX-License-Identifier: GPL-2.0-or-later
module names;

pragma(inline, false) void count(int n)
{
    foreach (i; 0 .. n) asm { "" : "+r" (i); }
}

pragma(inline, false) void count(long n)
{
    foreach (i; 0 .. n) asm { "" : "+r" (i); }
}

void main()
{
    count(300_000_000);
    count(100_000_000L);
}
