using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

/// <summary>Each public method is one step of a program whose leak hardly shows in the managed heap.</summary>
static class QuietLeaks
{
    static readonly List<byte[]> list = new();

    /// <summary>Five generated assemblies a second, which can never be unloaded.</summary>
    public static void Assemblies(long count)
    {
        if (count % 20 == 0)
        {
            var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName($"Made{count}"), AssemblyBuilderAccess.Run);
            Program.Sink = Activator.CreateInstance(assembly.DefineDynamicModule("Made").DefineType("Made").CreateType());
        }
    }

    /// <summary>Five threads a second, which never end.</summary>
    public static void Threads(long count)
    {
        if (count % 20 == 0)
        {
            new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start();
        }
    }

    /// <summary>200 kB a second from malloc, in small blocks.</summary>
    public static void SmallBlocks(long _) => Marshal.AllocHGlobal(2000);

    /// <summary>200 kB a second from malloc, in blocks that are never written and so hardly resident.</summary>
    public static void UntouchedBlocks(long count)
    {
        if (count % 100 == 0)
        {
            Marshal.AllocHGlobal(200_000);
        }
    }

    /// <summary>60 MB an hour of managed objects.</summary>
    public static void Trickle(long count)
    {
        if (count % 10 == 0)
        {
            list.Add(new byte[1640]);
        }
    }
}
