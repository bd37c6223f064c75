using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Workloads;

/// <summary>Each public method is one step of a program that leaks. None is its program's top allocator.</summary>
static class Leaks
{
    const MethodImplOptions OwnFrame = MethodImplOptions.NoInlining;

    static readonly Random random = new(1);
    static readonly List<object> list = new();
    static readonly Dictionary<Guid, string> sessions = new();
    static readonly Queue<char[]> backlog = new();
    static readonly List<double> readings = new();
#pragma warning disable CS0067 // Subscribing is the leak, and nothing needs to raise it.
    static event Action? Changed;
#pragma warning restore CS0067
    static Link? chain;

    sealed record Link(Link? Next, long Value);

    [MethodImpl(OwnFrame)]
    public static void StaticList(long _) => list.Add(new byte[5000]);

    [MethodImpl(OwnFrame)]
    public static void EventHandler(long _)
    {
        var state = new int[2000];
        Changed += () => state[0]++;
    }

    sealed class Publisher
    {
        public event Action? Published;

        public void Publish() => Published?.Invoke();
    }

    sealed class Subscriber
    {
        readonly int[] state = new int[2000];

        public void Notice() => state[0]++;
    }

    /// <summary>The way to the leak passes through two unrelated arrays of objects: the list's, and the event's.</summary>
    [MethodImpl(OwnFrame)]
    public static void ListedPublisher(long count)
    {
        if (count == 0)
        {
            list.Add(new Publisher());
        }
        ((Publisher)list[0]).Published += new Subscriber().Notice;
    }

    static class Registry<T>
    {
        public static readonly List<T> Entries = new();
    }

    [MethodImpl(OwnFrame)]
    public static void GenericStatic(long _) => Registry<byte[]>.Entries.Add(new byte[5000]);

    [ThreadStatic]
    static List<byte[]>? threadsOwn;

    [MethodImpl(OwnFrame)]
    public static void ThreadStatic(long _) => (threadsOwn ??= new()).Add(new byte[5000]);

    [MethodImpl(OwnFrame)]
    public static void UnboundedCache(long _) => sessions[Guid.NewGuid()] = new string('s', random.Next(2000, 4000));

    [MethodImpl(OwnFrame)]
    public static void ForgottenTimer(long _)
    {
        var state = new long[800];
        // A timer that is given no state keeps itself alive.
        new Timer(_ => state[0]++).Change(TimeSpan.FromHours(1), TimeSpan.FromHours(1));
    }

    /// <summary>The consumer takes three for every four that the producer adds.</summary>
    [MethodImpl(OwnFrame)]
    public static void Backlog(long count)
    {
        backlog.Enqueue(new char[10_000]);
        if (count % 4 != 0)
        {
            backlog.Dequeue();
        }
    }

    [MethodImpl(OwnFrame)]
    public static void SmallObjects(long count)
    {
        for (int index = 0; index < 200; index++)
        {
            chain = new Link(chain, count);
        }
    }

    [MethodImpl(OwnFrame)]
    public static void DoublingArray(long count)
    {
        for (int index = 0; index < 1000; index++)
        {
            readings.Add(count);
        }
    }

    /// <summary>One leak, reached by 256 different paths.</summary>
    [MethodImpl(OwnFrame)]
    public static void ManyCallers(long _) => Turn(8);

    [MethodImpl(OwnFrame)]
    static int Turn(int left) => 1 + (left == 0 ? Remember() : random.Next(2) == 0 ? North(left) : South(left));

    [MethodImpl(OwnFrame)]
    static int North(int left) => 1 + Turn(left - 1);

    [MethodImpl(OwnFrame)]
    static int South(int left) => 2 + Turn(left - 1);

    [MethodImpl(OwnFrame)]
    static int Remember()
    {
        list.Add(new short[3000]);
        return 0;
    }

    /// <summary>Large objects, which bring on full collections by themselves; one in forty is kept.</summary>
    [MethodImpl(OwnFrame)]
    public static void SlowLarge(long count)
    {
        Program.Sink = count % 4 == 0 ? new float[25_000] : null;
        if (count % 40 == 0)
        {
            list.Add(new byte[100_000]);
        }
    }

    [MethodImpl(OwnFrame)]
    public static void Native(long _) => Marshal.Copy(new byte[30_000], 0, Marshal.AllocHGlobal(30_000), 30_000);
}
