using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Workloads;

/// <summary>
/// Allocates as fast as it can for 0.4 s of every 1.3 s, and 100 MB a second in between, in another method. Any line of
/// input gets the bytes of the two methods so far, by the runtime's own count, and the seconds on its clock.
/// </summary>
static class Bursts
{
    static readonly Random random = new(1);
    static long burstBytes;
    static long lullBytes;

    public static Func<string, string?> Start()
    {
        var clock = Stopwatch.StartNew();
        Program.Repeat(1 / 1.3, round =>
        {
            double began = clock.Elapsed.TotalSeconds;
            while (clock.Elapsed.TotalSeconds < began + 0.4)
            {
                burstBytes += Burst();
            }
            for (long step = 0; clock.Elapsed.TotalSeconds < (round + 1) * 1.3; step++)
            {
                while (clock.Elapsed.TotalSeconds < began + 0.4 + step / 1000.0)
                {
                    Thread.Sleep(1);
                }
                lullBytes += Lull();
            }
        });
        return _ => $"{burstBytes} {lullBytes} {clock.Elapsed.TotalSeconds}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Burst()
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int count = 0; count < 100; count++)
        {
            Program.Sink = new byte[random.Next(100, 1850)];
        }
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Lull()
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int count = 0; count < 100; count++)
        {
            Program.Sink = new int[random.Next(25, 460)];
        }
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}
