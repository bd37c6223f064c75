using System;
using System.Collections.Generic;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

/// <summary>Does nothing until asked, and then what is hard on a profiler. Each line is a word and a number.</summary>
static class Oddities
{
    const MethodImplOptions OwnFrame = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    [EventSource(Name = "Workloads-Oddities")]
    sealed class Marks : EventSource
    {
        public void Said(string text) => WriteEvent(1, text);
    }

    static readonly Marks marks = new();
    static readonly List<object> kept = new();
    static readonly List<Thread> crowd = new();
    static readonly ManualResetEventSlim go = new(false, spinCount: 0);
    static int rounds;

    public static Func<string, string?> Start()
    {
        Program.Sink = marks;
        return line =>
        {
            string[] words = line.Split(' ');
            int number = words.Length > 1 ? int.Parse(words[1]) : 0;
            long before = GC.GetTotalAllocatedBytes(precise: true);
            Action<int> oddity = words[0] switch
            {
                "gather" => Gather,
                "release" => Release,
                "keep" => Keep,
                "oversize" => Oversize,
                "rhythm" => Rhythm,
                "exec" => Exec,
                _ => _ => GC.Collect(),
            };
            oddity(number);
            return (GC.GetTotalAllocatedBytes(precise: true) - before).ToString();
        };
    }

    /// <summary>Starts so many threads, which wait for <see cref="Release"/>.</summary>
    static void Gather(int count)
    {
        for (int index = 0; index < count; index++)
        {
            crowd.Add(new Thread(Member, maxStackSize: 256 * 1024) { IsBackground = true });
            crowd[^1].Start();
        }
    }

    /// <summary>Each thread of the crowd allocates 100 bytes, so many times, and ends.</summary>
    static void Release(int count)
    {
        rounds = count;
        go.Set();
        crowd.ForEach(thread => thread.Join());
    }

    [MethodImpl(OwnFrame)]
    static void Member()
    {
        go.Wait();
        for (int round = 0; round < rounds; round++)
        {
            Program.Sink = new byte[76];
            if (round % 2000 == 1999)
            {
                Thread.Sleep(50);
            }
        }
    }

    /// <summary>Keeps so many arrays that are large by the usual threshold, through collections that move what is small.</summary>
    [MethodImpl(OwnFrame)]
    static void Keep(int count)
    {
        for (int index = 0; index < count; index++)
        {
            Program.Sink = new byte[300_000];
            kept.Add(new long[25_000]);
            GC.Collect(index % 2, GCCollectionMode.Forced, blocking: true, compacting: true);
        }
        GC.Collect();
    }

    /// <summary>Writes so many events that are over the runtime's limit of 64 KB, which it drops.</summary>
    static void Oversize(int count) => Enumerable.Repeat(new string('x', 40_000), count).ToList().ForEach(marks.Said);

    /// <summary>Two methods in strict turn, with which ticks fall in step. Only the first depends on the size.</summary>
    static void Rhythm(int size)
    {
        for (int round = 0; round < 100_000; round++)
        {
            Resized(size);
            Untouched();
        }
    }

    [MethodImpl(OwnFrame)]
    static void Resized(int size) => Program.Sink = new byte[size];

    [MethodImpl(OwnFrame)]
    static void Untouched() => Program.Sink = new int[250];

    /// <summary>Replaces this program with <c>cat</c>, which echoes the next line.</summary>
    static void Exec(int _) => execvp("cat", ["cat", null]);

    [DllImport("libc")]
    static extern int execvp(string file, string?[] arguments);
}
